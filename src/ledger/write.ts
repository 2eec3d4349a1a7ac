import { sum } from "../money/amounts.ts";
import type { Sql } from "../platform/database.ts";
import { digests, plainArray, textArray } from "../platform/columns.ts";
import { type Account, isPool, isWhole, type Shard, shareOf, sweep } from "./floors.ts";
import { lagBetween } from "./instants.ts";
import type { Journal } from "./journal.ts";
import { writeOutbox } from "./outbox.ts";
import { isHold, type Transaction } from "./transaction.ts";

/** An as-of read adds up about this many entries, at most, for each shard. */
export const ENTRIES_PER_MARK = 64;

/** The answer to a request that had not been seen before. */
export interface NewAnswer {
  tenant: string;
  key: string;
  fingerprint: string;
  status: number;
  /** JSON, on one line. */
  body: string;
  transactions: Transaction[];
}

/** Small enough that the database is soon busy, large enough to spread a statement's cost. */
const SLICE_SIZE = 250;
const PARAMETER_COUNT = 54;
const placeholders = Array.from({ length: PARAMETER_COUNT }, (_, index) => `$${index + 1}`);
const WRITE_LEDGER = `select from tallyhook.write_ledger(${placeholders.join()})`;

/**
 * Has `decide` add each item to the journal, and stores the outcome. A long batch goes in slices,
 * so that the database stores one while this process decides the next.
 */
export async function decideAndWrite<Item>(
  tx: Sql,
  journal: Journal,
  items: Item[],
  decide: (item: Item) => NewAnswer | undefined,
): Promise<void> {
  let writing: Promise<unknown> | undefined;
  let entriesBefore = 0;
  try {
    for (let start = 0; start < items.length; start += SLICE_SIZE) {
      const sealedBefore = journal.sealed.length;
      const answers = items.slice(start, start + SLICE_SIZE).flatMap((item) => decide(item) ?? []);
      const sealed = journal.sealed.slice(sealedBefore);
      const ending = start + SLICE_SIZE >= items.length && journal.sealed.length > 0;
      if (sealed.length + answers.length === 0 && !ending) continue;
      const values = [
        journal.locked.recordedAt,
        entriesBefore,
        ...transactionColumns(sealed),
        ...entryColumns(sealed, journal),
        ...balanceColumns(ending ? journal.locked.accounts : []),
        ...headColumns(ending ? journal.sealed : []),
        ...holdColumns(sealed),
        ...answerColumns(answers),
      ];
      for (const { entries } of sealed) entriesBefore += entries.length;
      await writing;
      writing = tx.query(WRITE_LEDGER, values);
    }
    if (journal.locked.outbox) writing = writeOutbox(tx, journal.sealed, writing);
  } finally {
    await writing;
  }
}

function effectiveIfOther({ effectiveAt, recordedAt }: Transaction): string | null {
  return effectiveAt === recordedAt ? null : effectiveAt;
}

function transactionColumns(rows: Transaction[]) {
  return [
    plainArray(rows.map((row) => row.id)),
    plainArray(rows.map((row) => row.chain)),
    plainArray(rows.map((row) => row.sequence)),
    plainArray(rows.map(effectiveIfOther)),
    plainArray(rows.map((row) => row.entries.length)),
    plainArray(rows.map((row) => row.booked)),
    plainArray(rows.map((row) => row.closesHold)),
    plainArray(rows.map((row) => row.phase)),
    textArray(rows.map((row) => row.tenant)),
    textArray(rows.map((row) => row.key)),
    textArray(rows.map((row) => (row.correlation === row.key ? null : row.correlation))),
    textArray(rows.map((row) => row.actor)),
    plainArray(rows.map((row) => row.holdId)),
    plainArray(rows.map((row) => row.reversesId)),
    textArray(rows.map((row) => row.source)),
    textArray(rows.map((row) => row.reference)),
    textArray(rows.map((row) => row.batch)),
    plainArray(rows.map((row) => row.expiresAt)),
    textArray(rows.map((row) => row.metadata && JSON.stringify(row.metadata))),
    digests(rows.map((row) => row.fingerprint)),
    digests(rows.map((row) => row.hash)),
  ];
}

function entryColumns(sealed: Transaction[], journal: Journal) {
  const rows = [];
  for (const header of sealed) {
    const lag = lagBetween(header.recordedAt, header.effectiveAt);
    for (const [position, entry] of header.entries.entries()) {
      rows.push({
        header,
        position,
        entry,
        lag,
        account: journal.accountOf(header.tenant, entry)!,
      });
    }
  }
  return [
    plainArray(rows.map(({ header }) => header.chain)),
    plainArray(rows.map(({ header }) => header.sequence)),
    plainArray(rows.map(({ position }) => position)),
    plainArray(rows.map(({ account }) => account.id)),
    plainArray(rows.map(({ header, account }) => header.chain % account.shardCount)),
    plainArray(rows.map(({ entry }) => entry.kind)),
    textArray(rows.map(({ entry }) => entry.currency)),
    plainArray(rows.map(({ entry }) => entry.debitMinor)),
    plainArray(rows.map(({ header }) => effectiveIfOther(header))),
    plainArray(rows.map(({ lag }) => lag)),
  ];
}

function balanceColumns(accounts: Account[]) {
  const rows = [];
  for (const account of accounts) {
    const swept = needsSweep(account);
    if (swept) sweep(account.code, account.shards);
    for (const shard of account.shards) {
      if (swept || shard.entered > 0) rows.push({ id: account.id, shard });
    }
  }
  return [
    plainArray(rows.map(({ id }) => id)),
    plainArray(rows.map(({ shard }) => shard.index)),
    plainArray(rows.map(({ shard }) => shard.debits)),
    plainArray(rows.map(({ shard }) => shard.credits)),
    plainArray(rows.map(({ shard }) => shard.pendingDebits)),
    plainArray(rows.map(({ shard }) => shard.pendingCredits)),
    plainArray(rows.map(({ shard }) => shard.sweptMinor)),
    plainArray(rows.map(({ shard }) => unmarkedAfter(shard))),
    plainArray(rows.map(({ shard }) => shard.entered > 0)),
  ];
}

/** Sweeps add up to zero, except after the pool has been overdrawn. */
function needsSweep(account: Account): boolean {
  if (!isPool(account) || !isWhole(account)) return false;
  return (
    account.shards.some((shard) => shareOf(account.code, shard) < 0n) ||
    sum(account.shards.map(({ sweptMinor }) => sweptMinor)) !== 0n
  );
}

/** Zero has the database make a mark. */
function unmarkedAfter({ unmarked, entered }: Shard): number {
  return unmarked + entered < ENTRIES_PER_MARK ? unmarked + entered : 0;
}

function headColumns(sealed: Transaction[]) {
  const heads = [...new Map(sealed.map((last) => [last.chain, last])).values()];
  return [
    plainArray(heads.map(({ chain }) => chain)),
    plainArray(heads.map(({ sequence }) => sequence)),
    digests(heads.map(({ hash }) => hash)),
  ];
}

function holdColumns(sealed: Transaction[]) {
  const closed = new Set(sealed.filter((row) => row.closesHold).map((row) => row.holdId));
  // A hold that closes in the slice that made it is never listed.
  const opened = sealed.filter((row) => isHold(row) && !closed.delete(row.id));
  return [
    plainArray(opened.map(({ id }) => id)),
    plainArray(opened.map(({ expiresAt }) => expiresAt)),
    plainArray([...closed]),
  ];
}

function answerColumns(answers: NewAnswer[]) {
  return [
    textArray(answers.map(({ tenant }) => tenant)),
    textArray(answers.map(({ key }) => key)),
    plainArray(answers.map(({ status }) => status)),
    textArray(answers.map(({ transactions }) => transactions.map(({ id }) => id).join(" "))),
    digests(answers.map(({ fingerprint }) => fingerprint)),
    answers.map(({ body }) => body).join("\n"),
  ];
}
