import type { Sql } from "../platform/database.ts";
import { applyFacts } from "./apply.ts";
import type { Fact, SettlementRow } from "./facts.ts";
import { lastForEach } from "./movement.ts";
import type { RuledSource } from "./settings.ts";

/** Keeps the rows for the trail and the payouts' proofs. Returns how many were new. */
export async function storeRows(
  tx: Sql,
  source: string,
  origin: string,
  all: readonly SettlementRow[],
): Promise<number> {
  const rows = lastForEach(all, ({ id }) => id);
  const stored = await tx.query<{ fresh: boolean }>(
    `insert into tallyhook.settlement_rows as known
       (source, origin, row_id, type, payout_id, movement_id, currency, gross_minor, fee_minor, at)
     select $1, $2, * from unnest($3::text[], $4::text[], $5::text[], $6::text[], $7::text[],
                                  $8::bigint[], $9::bigint[], $10::timestamptz[])
     order by 3
     on conflict (row_id, source) do update
       set payout_id = coalesce(excluded.payout_id, known.payout_id),
           gross_minor = excluded.gross_minor, fee_minor = excluded.fee_minor
       where (known.payout_id, known.gross_minor, known.fee_minor) is distinct from
             (coalesce(excluded.payout_id, known.payout_id), excluded.gross_minor, excluded.fee_minor)
     returning xmax = 0 as fresh`,
    [
      source,
      origin,
      rows.map(({ id }) => id),
      rows.map(({ type }) => type),
      rows.map(({ payoutId }) => payoutId ?? null),
      rows.map(({ movementId }) => movementId),
      rows.map(({ currency }) => currency),
      rows.map(({ grossMinor }) => grossMinor),
      rows.map(({ feeMinor }) => feeMinor),
      rows.map(({ at }) => new Date(at).toISOString()),
    ],
  );
  return stored.filter(({ fresh }) => fresh).length;
}

interface RowsTotal {
  payoutId: string;
  currency: string;
  totalMinor: string;
  count: number;
  lastAt: string;
}

/**
 * Adds up the rows of these payouts. One that no event has told of is taken to be on its way at
 * that sum, so that its bank line can settle it. `graceSeconds` allows for rows still to come.
 */
export async function totalPayouts(
  tx: Sql,
  source: RuledSource,
  payoutIds: readonly string[],
  graceSeconds: number,
): Promise<void> {
  if (payoutIds.length === 0) return;
  const totals = await tx.query<RowsTotal>(
    `select payout_id as "payoutId", min(currency) as currency, count(*)::int, max(at) as "lastAt",
            sum(gross_minor - fee_minor) as "totalMinor"
       from tallyhook.settlement_rows
      where source = $1 and payout_id = any ($2)
      group by payout_id`,
    [source.name, payoutIds],
  );
  const facts = totals.map(({ payoutId, currency, totalMinor, count, lastAt }): Fact => ({
    kind: "payout",
    ids: [payoutId],
    // The count makes a sum over more rows the later word.
    at: Date.parse(lastAt) + count,
    authority: "inferred",
    claim: { type: "authorised", amountMinor: BigInt(totalMinor), currency },
  }));
  await applyFacts(tx, source, [{ facts }]);
  await tx.query(
    `update tallyhook.payouts
        set rows_minor = total.minor, rows_complete_at = now() + make_interval(secs => $4)
       from unnest($2::text[], $3::bigint[]) as total (id, minor)
      where source = $1 and payout_id = total.id`,
    [
      source.name,
      totals.map(({ payoutId }) => payoutId),
      totals.map(({ totalMinor }) => totalMinor),
      graceSeconds,
    ],
  );
}
