import { and, eq, sql } from "drizzle-orm";
import type { Sql } from "../platform/database.ts";
import type { Fact, SettlementRow } from "./facts.ts";
import type { Family } from "./family.ts";
import { deserialise, factsOf, movementsOf } from "./movement.ts";
import { impliedRefunds } from "./standing.ts";
import { links } from "./tables.ts";

/** What a payment's running total says was refunded, beyond the refunds known by their own ids. */
interface Untold {
  paymentIds: string[];
  currency: string;
  restMinor: bigint;
  times: number[];
}

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;
const FAMILIES_MAX = 10_000;

/**
 * A report may list a refund without its payment. If that refund is known only from the payment's
 * running total, the two would be booked side by side, so the row is given the payment whose total
 * rose at that moment, or by exactly that amount on that day.
 */
export async function adoptStrayRefunds(
  tx: Sql,
  source: string,
  rows: readonly SettlementRow[],
): Promise<void> {
  const strays = rows.filter(({ facts }) => facts.some(isStray));
  if (strays.length === 0) return;
  const waiting = await tx.orm
    .select({ family: links.family })
    .from(links)
    .where(and(eq(links.source, source), sql`${links.untoldRefund}`))
    .limit(FAMILIES_MAX);
  if (waiting.length === 0) return;
  const ids = strays.map(({ movementId }) => movementId);
  const linked = await tx.query<{ key: string }>(
    "select key from tallyhook.links where source = $1 and key = any ($2) and root is not null",
    [source, ids],
  );
  const placed = new Set(linked.map(({ key }) => key));
  const untold = waiting.flatMap(({ family }) => untoldIn(deserialise<Family>(family ?? "")));
  for (const { movementId, facts } of strays) {
    const paymentIds = placed.has(movementId) ? undefined : take(untold, facts);
    if (paymentIds !== undefined) for (const fact of facts) fact.paymentIds = paymentIds;
  }
}

function isStray({ kind, paymentIds }: Fact): boolean {
  return kind === "refund" && !paymentIds?.length;
}

function untoldIn({ facts }: Family): Untold[] {
  const times = factsOf(facts, "refunded").map(({ at }) => at);
  return impliedRefunds(movementsOf(facts)).flatMap(({ ids, facts: implied }) =>
    factsOf(implied, "captured").map(({ claim }) => {
      return { paymentIds: ids, currency: claim.currency, restMinor: claim.amountMinor, times };
    }),
  );
}

function take(untold: Untold[], facts: Fact[]): string[] | undefined {
  const [refund] = factsOf(facts, "captured");
  if (refund === undefined) return undefined;
  const { amountMinor, currency } = refund.claim;
  const gapOf = ({ times }: Untold): number =>
    Math.min(...times.map((at) => Math.abs(at - refund.at)));
  const [nearest] = untold
    .filter((each) => each.currency === currency && each.restMinor >= amountMinor)
    .filter((each) => gapOf(each) <= (each.restMinor === amountMinor ? DAY_MS : MINUTE_MS))
    .sort(
      (a, b) =>
        Number(b.restMinor === amountMinor) - Number(a.restMinor === amountMinor) ||
        gapOf(a) - gapOf(b),
    );
  if (nearest !== undefined) nearest.restMinor -= amountMinor;
  return nearest?.paymentIds;
}
