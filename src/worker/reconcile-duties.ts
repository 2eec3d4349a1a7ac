import { sendPages } from "../paging/deliver.ts";
import type { CheckContext } from "../reconcile/context.ts";
import { checkHealth } from "../reconcile/health.ts";
import { reconcile } from "../reconcile/reconcile.ts";
import type { Duty } from "./duty.ts";

export function reconcileDuties(service: CheckContext): Duty[] {
  const { db, config, log } = service;
  async function check(options: { full: boolean }): Promise<void> {
    const { outcome, full, transactions } = await reconcile(service, options);
    log.info({ outcome, full, transactions }, "checks finished");
  }
  async function page(): Promise<void> {
    for (const { id, kind, state, pager, error } of await sendPages(db, service)) {
      if (error === null) log.info({ page: id, kind, state, pager }, "page delivered");
    }
  }
  return [
    { name: "checks", cron: config.checks.cron, run: () => check({ full: false }) },
    { name: "full-pass", cron: config.checks.full_cron, run: () => check({ full: true }) },
    // These stand apart from the checks and each other, so that one that hangs stops no page.
    { name: "health", cron: "* * * * *", run: () => checkHealth(service) },
    { name: "pages", cron: "*/20 * * * * *", run: page },
  ];
}
