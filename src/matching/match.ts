import { changeBreaks, syncBreaks } from "../breaks/breaks.ts";
import { book } from "../ledger/book.ts";
import type { Booking } from "../ledger/bookings.ts";
import { overdraftOf } from "../movements/overdrafts.ts";
import { confirmPayouts } from "../movements/payouts.ts";
import type { Sql } from "../platform/database.ts";
import { isolateFailures } from "../platform/isolate.ts";
import { describeError } from "../platform/log.ts";
import {
  collectFromLedger,
  collectPayouts,
  lockSource,
  offerNewItems,
  retryOpenLines,
} from "./collect.ts";
import { BANK_DRIFT_KINDS, findDriftOf } from "./drift.ts";
import { readLines } from "./lines.ts";
import { matchByLikeness, matchByReference, type Pass, withdrawDropped } from "./passes.ts";
import { applyRejections } from "./rejections.ts";
import { Round } from "./round.ts";
import { type BankSource, type MatchingContext, type PayingSource, payersOf } from "./settings.ts";
import { noonOf } from "./settlement.ts";
import type { LineState } from "./tables.ts";

// A round holds the ledger's locks only while it books, so webhooks wait for one round at most.
const LINES_PER_ROUND = 1000;
const MEMBER_BYTES_PER_ROUND = 200_000;

/** Where matching runs: for real, or in a transaction that a dry run will roll back. */
export interface Workplace {
  sql: Sql;
  transaction<T>(work: (tx: Sql) => Promise<T>): Promise<T>;
  book(tx: Sql, bookings: Booking[]): Promise<void>;
  /** Told how many lines each round has tried. */
  onProgress?: ((lines: number) => void) | undefined;
}

export interface MatchOptions {
  now?: Date | undefined;
  onProgress?: Workplace["onProgress"];
}

/** Matches whatever can be, books it, and brings the source's breaks up to date. */
export async function matchBank(
  context: MatchingContext,
  bank: BankSource,
  { now, onProgress }: MatchOptions = {},
): Promise<{ voided: number }> {
  const { db } = context;
  const payers = payersOf(bank, context);
  const workplace: Workplace = {
    sql: db,
    transaction: (work) => db.transaction(work),
    book: bookForReal,
    onProgress,
  };
  const result = await matchIn(workplace, bank, payers);
  for (const payer of payers) await db.transaction((tx) => confirmArrivals(tx, bank, payer));
  // Under the lock, so that an older view can never overwrite a newer one.
  await db.transaction(async (tx) => {
    await lockSource(tx, bank.name);
    const findings = await findDriftOf(tx, bank, now ?? new Date());
    await syncBreaks(tx, { kinds: BANK_DRIFT_KINDS, source: bank.name }, findings);
  });
  return result;
}

export async function matchIn(workplace: Workplace, bank: BankSource, payers: PayingSource[]) {
  const locked = <T>(work: (tx: Sql) => Promise<T>) => underLock(workplace, bank, work);
  const voided = await locked(async (tx) => {
    await retryOpenLines(tx, bank);
    await collectPayouts(tx, bank, payers);
    const voids = await applyRejections(tx, bank);
    await workplace.book(tx, voids);
    return voids.length;
  });
  do {
    while (await locked((tx) => collectFromLedger(tx, bank)));
    await locked((tx) => offerNewItems(tx, bank));
  } while (
    (await sweep(workplace, bank, "dropped", withdrawDropped)) ||
    (await sweep(workplace, bank, "new", matchByReference)) ||
    (await sweep(workplace, bank, "unnamed", matchByLikeness))
  );
  return { voided };
}

/** Takes every line in this state through the pass once. False if there was none. */
async function sweep(workplace: Workplace, bank: BankSource, state: LineState, pass: Pass) {
  const round = (ids: string[]) =>
    underLock(workplace, bank, async (tx) => {
      const from = `select * from tallyhook.bank_lines where id = any($1::bigint[]) order by id`;
      const lines = (await readLines(tx, from, [ids])).filter((line) => line.state === state);
      const decisions = new Round(bank);
      await pass(tx, bank, lines, decisions);
      await workplace.book(tx, await decisions.write(tx));
      return ids;
    });
  for (let after = "0"; ;) {
    const ids = await nextLines(workplace.sql, bank, state, after);
    if (ids.length === 0) return after !== "0";
    const results = await isolateFailures(ids, round);
    // When a whole round fails line by line, the fault is not the lines'.
    const failures = results.filter((result) => result instanceof Error);
    if (failures.length === LINES_PER_ROUND) throw failures[0];
    for (const [index, result] of results.entries()) {
      if (!(result instanceof Error)) continue;
      // A line that cannot be booked becomes a break and holds up no other. A match that cannot be
      // undone has no such place to wait.
      const parked = await workplace.sql.query(
        `update tallyhook.bank_lines set state = 'open', failure = $3, tried_at = now()
         where id = $1 and state = $2 and match_id is null and state <> 'dropped' returning id`,
        [ids[index], state, describeError(result)],
      );
      if (parked.length === 0) throw result;
    }
    workplace.onProgress?.(ids.length);
    after = ids.at(-1) ?? after;
  }
}

async function nextLines(sql: Sql, bank: BankSource, state: LineState, after: string) {
  const rows = await sql.query<{ id: string }>(
    `select id from (
       select id, sum(size) over (order by id) - size as before from (
         select id, coalesce(pg_column_size(details), 0) as size from tallyhook.bank_lines
         where source = $1 and state = $2 and id > $3 order by id limit ${LINES_PER_ROUND}
       ) as line
     ) as line where before < ${MEMBER_BYTES_PER_ROUND} order by id`,
    [bank.name, state, after],
  );
  return rows.map(({ id }) => id);
}

function underLock<T>(workplace: Workplace, bank: BankSource, work: (tx: Sql) => Promise<T>) {
  return workplace.transaction(async (tx) => {
    await lockSource(tx, bank.name);
    return work(tx);
  });
}

async function bookForReal(tx: Sql, bookings: Booking[]): Promise<void> {
  if (bookings.length === 0) return;
  const overdrafts = (await book(tx, bookings)).map(overdraftOf);
  await changeBreaks(tx, {
    open: overdrafts.filter(({ amountMinor }) => amountMinor !== 0n),
    close: overdrafts.filter(({ amountMinor }) => amountMinor === 0n),
  });
}

/** In a transaction of its own, because a movement locks its links before any chain. */
async function confirmArrivals(tx: Sql, bank: BankSource, payer: PayingSource): Promise<void> {
  const arrived = await tx.query<{ id: string; amount: string; currency: string; date: string }>(
    `select payout_id as id, item.amount_minor as amount, item.currency,
            (select max(date) from tallyhook.bank_lines where match_id = item.match_id) as date
     from tallyhook.payouts as payout
     join tallyhook.bank_items as item
       on item.origin = payout.source || ' ' || payout_id and item.source = $1
     where payout.source = $2 and status = 'pending' and match_id is not null`,
    [bank.name, payer.name],
  );
  if (arrived.length === 0) return;
  const arrivals = arrived.map(({ id, amount, currency, date }) => ({
    payoutId: id,
    amountMinor: BigInt(amount),
    currency,
    at: noonOf(date).getTime(),
  }));
  await confirmPayouts(tx, payer, arrivals);
}
