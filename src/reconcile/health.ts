import { syncBreaks } from "../breaks/breaks.ts";
import type { Finding } from "../breaks/finding.ts";
import { isoOf } from "../breaks/list.ts";
import { inboxHealth, type SourceHealth } from "../inbox/health.ts";
import type { CheckContext } from "./context.ts";
import { findFailingDuties } from "./duties.ts";

const HEALTH_KINDS = ["inbox_stuck", "bad_signatures", "duty_failed"];

/** Opens and closes the breaks that say the service itself is unwell. */
export async function checkHealth({ db, config }: CheckContext): Promise<void> {
  const sources = await inboxHealth(db);
  const findings = sources.flatMap((source) => ailmentsOf(source, config, Date.now()));
  await syncBreaks(db, { kinds: HEALTH_KINDS }, [...findings, ...(await findFailingDuties(db))]);
}

function ailmentsOf(health: SourceHealth, config: CheckContext["config"], now: number): Finding[] {
  const { source, waiting, oldestWaitingAt, paused, badSignatures } = health;
  const settings = [...config.providers, ...config.banks].find(({ name }) => name === source);
  const about = { tenant: settings?.tenant ?? "default", source, subject: source };
  const findings: Finding[] = [];
  const stuckBefore = now - config.checks.inbox_stuck_minutes * 60_000;
  if (oldestWaitingAt !== null && Date.parse(oldestWaitingAt) < stuckBefore) {
    findings.push({
      ...about,
      kind: "inbox_stuck",
      severity: paused ? "notice" : "page",
      summary:
        `${source}${paused ? " is paused and" : ""} has ${waiting} stored and not booked, ` +
        `the oldest since ${isoOf(oldestWaitingAt)}.`,
      evidence: { waiting },
    });
  }
  if (badSignatures >= config.checks.bad_signatures_to_page) {
    findings.push({
      ...about,
      kind: "bad_signatures",
      severity: "page",
      summary:
        `At least ${badSignatures} webhooks to ${source} were refused for their signature. ` +
        "If they are real, the secret is wrong and nothing is being booked.",
      evidence: { refused: badSignatures },
    });
  }
  return findings;
}
