// History as the tables hold it. The ledger's own views and functions give the same rows, but they
// live in the database, where a superuser could make them hide an edit.
import { queryTransactions } from "../ledger/history.ts";
import type { Sql } from "../platform/database.ts";
import { Refusal } from "../platform/refusal.ts";

const TABLES = ["transactions", "entries", "accounts", "chain_heads"];

const instantText = (column: string) =>
  `to_char(${column} at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')`;

// An entry repeats facts of its transaction and account. If one disagrees, the entry is read
// without its account, so that the transaction's hash no longer matches.
const READ_RANGE = `
  select id, chain, sequence, encode(hash, 'hex') as hash,
    encode(fingerprint, 'hex') as fingerprint, tenant, phase, key, correlation, booked, actor,
    hold_id as "holdId", closes_hold as "closesHold", reverses_id as "reversesId",
    source, reference, batch, metadata,
    ${instantText("expires_at")} as "expiresAt",
    ${instantText("recorded_at")} as "recordedAt",
    ${instantText("effective_at")} as "effectiveAt",
    (
      select json_agg(array[
        coalesce((
          select code from tallyhook.accounts
          where accounts.id = account_id
            and (accounts.tenant, accounts.currency, entries.chain % shards)
              is not distinct from (header.tenant, entries.currency, shard)
            and (entries.recorded_at, entries.effective_at)
              = (header.recorded_at, header.effective_at)
        ), ''),
        currency, kind, debit_minor::text
      ] order by position)
      from tallyhook.entries
      where (entries.chain, entries.sequence) = (header.chain, header.sequence)
    ) as entries
  from tallyhook.transactions as header
  where chain = $1 and sequence > $2 and sequence <= $3
  order by sequence`;

/** A range and not a limit, so that a repeated sequence number cannot fall between two reads. */
export function readStoredChain(sql: Sql, chain: number, after: number, through: number) {
  return queryTransactions(sql, READ_RANGE, [chain, after, through]);
}

/** Makes sure that, for the rest of a snapshot, nothing stands between a query and the rows. */
export async function requirePlainTables(snapshot: Sql): Promise<void> {
  // Otherwise a function or operator in `public` could take the place of a built-in one.
  await snapshot.query("set local search_path = pg_catalog, pg_temp");
  const [masked] = await snapshot.query<{ relname: string }>(
    `select relname from pg_class
     where relnamespace = 'tallyhook'::regnamespace and relname = any ($1)
       and (relkind <> 'r' or row_security_active(oid))`,
    [TABLES],
  );
  if (masked === undefined) return;
  const message =
    `tallyhook.${masked.relname} is no longer a plain table: a view or a row security policy ` +
    "decides what is seen of it, so history cannot be verified.";
  throw new Refusal("history_masked", message);
}
