import { createHash } from "node:crypto";
import { partitionOf } from "../ledger/partition.ts";
import { createBatcher } from "../platform/batcher.ts";
import { plainArray, textArray } from "../platform/columns.ts";
import type { Sql } from "../platform/database.ts";
import { awaitStandby } from "../platform/standby.ts";
import type { Delivery } from "../providers/provider.ts";
import { type InboxContext, providerNamed } from "./context.ts";
import { type Jobs, wake } from "./jobs.ts";

export type StoreDeliveries = (deliveries: Delivery[]) => Promise<void>;

const LIMITS = { sizeMax: 250, concurrency: 1, waitingMax: 10_000 };
const EVENT_ID_LENGTH_MAX = 500;

// The bodies travel as one binary parameter; an array of bytea would be sent as hex.
const STORE = `
  with stored as (
    insert into tallyhook.deliveries (source, event_id, lane, body)
    select $1, event_id, lane, substring($2::bytea from start for length)
      from unnest($3::text[], $4::smallint[], $5::int[], $6::int[])
        as incoming (event_id, lane, start, length)
     order by event_id collate "C" -- Overlapping batches wait on keys in one order.
    on conflict do nothing
    returning id, lane)
  insert into tallyhook.backlog (source, lane, delivery_ids)
  select $1, lane, array_agg(id) from stored group by lane
  returning source, lane`;

/**
 * Commits one source's deliveries in groups, drops repeats, and wakes a worker. Each source has
 * its own line, so a storm on one does not hold up the others.
 */
export function createStore(context: InboxContext, source: string): StoreDeliveries {
  return createBatcher<Delivery[], void>(LIMITS, async (requests) => {
    const jobs = await insertDeliveries(context.db, context, source, requests.flat());
    if (jobs.length === 0) await awaitStandby(context.db);
    for (const job of jobs) wake(context, "events", job);
    return requests.map(() => undefined);
  });
}

/** Gives the jobs to wake once this is committed. */
export function insertDeliveries(
  sql: Sql,
  context: InboxContext,
  source: string,
  batch: Delivery[],
): Promise<Jobs["events"][]> {
  const { tenant } = providerNamed(context, source).source;
  let end = 1;
  return sql.query(STORE, [
    source,
    Buffer.concat(batch.map(({ body }) => body)),
    textArray(batch.map(({ eventId }) => storable(eventId))),
    plainArray(
      batch.map((each) => partitionOf(tenant, each.correlation ?? each.eventId) % context.lanes),
    ),
    plainArray(batch.map(({ body }) => (end += body.length) - body.length)),
    plainArray(batch.map(({ body }) => body.length)),
  ]);
}

/** An id that PostgreSQL could not index would fail the whole group, so it goes in as its hash. */
function storable(eventId: string): string {
  if (eventId.length <= EVENT_ID_LENGTH_MAX && !eventId.includes("\0")) return eventId;
  return createHash("sha256").update(eventId).digest("hex");
}
