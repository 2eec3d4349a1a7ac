import type { SentPage } from "../paging/deliver.ts";
import type { Reconciliation } from "../reconcile/reconcile.ts";
import type { Status } from "../reconcile/status.ts";
import { printable, printTable } from "./print.ts";

const VERDICTS = { clean: "ok", drift: "DRIFT", could_not_check: "COULD NOT CHECK" };

export function printReconciliation({ checks, pages, transactions, full }: Reconciliation): void {
  for (const { name, outcome, error, breaks, findings } of checks) {
    const verdict = error === null ? VERDICTS[outcome] : `${VERDICTS[outcome]}: ${error}`;
    say(`${outcome === "clean" ? "✓" : "✗"} ${name.replace("_", " ").padEnd(11)}${verdict}`);
    for (const { severity, kind, summary } of findings) {
      say(`    ${severity === "notice" ? "notice " : ""}${kind}: ${summary}`);
    }
    if (breaks > findings.length) say(`    and ${breaks - findings.length} more: tallyhook breaks`);
  }
  say(`Transactions verified: ${transactions} (${full ? "all of history" : "since the last run"})`);
  printSentPages(pages);
}

export function printSentPages(pages: SentPage[]): void {
  for (const { state, pager, error, summary, since, run, runbook } of pages) {
    const fate = error === null ? `to ${pager}` : `NOT DELIVERED, ${error}`;
    say(`${state === "firing" ? "PAGE" : state.toUpperCase()} ${fate}: ${summary}`);
    if (state === "firing") say(`    since ${since}; run \`${run}\`; see ${runbook}`);
  }
}

export function printStatus(status: Status): void {
  const { last_run, last_clean_run, last_clean_full_pass, last_anchor, open_pages } = status;
  printTable(
    status.sources.map((source) => ({
      source: source.paused ? `${source.source} (paused)` : source.source,
      "last received": source.last_received_at ?? "never",
      waiting: source.waiting,
      "oldest waiting": source.oldest_waiting_at,
    })),
  );
  const breaks = status.open_breaks.map(({ count, kind }) => `${count} ${kind}`);
  console.log();
  say(
    `Last run:             ${last_run ? `${last_run.finished_at}, ${last_run.outcome}` : "never"}`,
  );
  say(`Last clean run:       ${last_clean_run?.finished_at ?? "never"}`);
  say(`Last clean full pass: ${last_clean_full_pass?.finished_at ?? "never"}`);
  say(`Last anchor:          ${last_anchor?.at ?? "never"}`);
  say(`Open breaks:          ${breaks.join(", ") || "none"}`);
  say(`Open pages:           ${open_pages.length || "none"}`);
  for (const page of open_pages) {
    say(`  ${page.id}  since ${page.since}  ${page.summary}`);
    if (page.snoozed_until) say(`    snoozed until ${page.snoozed_until}: ${page.snooze_reason}`);
    if (page.delivery_error) say(`    NOT DELIVERED: ${page.delivery_error}`);
  }
}

function say(line: string): void {
  console.log(printable(line));
}
