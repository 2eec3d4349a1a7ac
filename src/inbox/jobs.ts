import type { InboxContext } from "./context.ts";

/** The queues, and what their jobs point at. */
export interface Jobs {
  events: { source: string; lane: number };
  fetches: { source: string };
  files: { id: number };
  matching: { bank: string };
}

export function wake<Queue extends keyof Jobs>(
  { queues }: Pick<InboxContext, "queues">,
  queue: Queue,
  job: Jobs[Queue],
): void {
  queues.wake(queue, Object.values(job).join("/"), job);
}

/** A payout or a hold has changed, so one of the tenant's bank lines may now match. */
export function wakeMatching(
  context: Pick<InboxContext, "queues" | "banks">,
  tenant: string,
): void {
  for (const bank of context.banks) {
    if (bank.tenant === tenant) wake(context, "matching", { bank: bank.name });
  }
}
