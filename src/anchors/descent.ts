import type { Finding } from "../breaks/finding.ts";
import { type ChainHead, chainHash, GENESIS_HASH } from "../ledger/chain.ts";
import { readChain, readHeads } from "../ledger/history.ts";
import { PARTITION_COUNT } from "../ledger/partition.ts";
import type { Transaction } from "../ledger/transaction.ts";
import type { Sql } from "../platform/database.ts";
import { findRowsOutside, readHashesAt } from "./chain-reads.ts";
import { historyFinding } from "./findings.ts";

const PAGE_SIZE = 1000;

/** The first place at which a chain is wrong. */
export interface ChainFault {
  chain: number;
  sequence: number;
  /** Unknown where the transaction is gone. */
  transactionId: string | undefined;
  /** Completes "Transaction 7 of chain 3 ...". */
  problem: string;
}

export interface Descent {
  /** The last good transaction of each chain, in the order of the chains. */
  heads: ChainHead[];
  verified: number;
  faults: ChainFault[];
}

/** A head for every chain: the one given, or else the chain's beginning. */
export function withEveryChain(heads: readonly ChainHead[]): ChainHead[] {
  return Array.from(
    { length: PARTITION_COUNT },
    (_, chain) =>
      heads.find((head) => head.chain === chain) ?? { chain, sequence: 0, hash: GENESIS_HASH },
  );
}

/**
 * Recomputes every hash after `from`, and checks that `from` itself is in the chains. With no heads
 * it verifies all of history. Run it in a snapshot.
 */
export async function verifyChains(sql: Sql, from: readonly ChainHead[]): Promise<Descent> {
  const starts = withEveryChain(from);
  const startRows = await readHashesAt(sql, starts);
  const recordedHeads = await readHeads(sql);
  const descent: Descent = { heads: [], verified: 0, faults: [] };

  for (const start of starts) {
    const recorded = recordedHeads.find(({ chain }) => chain === start.chain);
    const startFault = checkStart(start, startRows[start.chain]);
    const isIdle = recorded?.sequence === start.sequence && recorded.hash === start.hash;
    const walked = startFault || isIdle ? { head: start } : await walkChain(sql, start);
    const fault = startFault ?? walked.fault ?? checkEnd(walked.head, recorded);
    descent.heads.push(walked.head);
    descent.verified += walked.head.sequence - start.sequence;
    if (fault !== undefined) descent.faults.push(fault);
  }

  for (const row of await findRowsOutside(sql)) {
    if (descent.faults.some(({ chain }) => chain === row.chain)) continue;
    descent.faults.push(faultAt(row, row.id, "has rows, but lies outside the chain"));
  }
  return descent;
}

/** The head after `transaction`, if it is the one that follows `head`. */
export function follow(head: ChainHead, transaction: Transaction): ChainHead | ChainFault {
  const next = { chain: head.chain, sequence: head.sequence + 1, hash: transaction.hash };
  if (transaction.sequence !== next.sequence) return faultAt(next, undefined, "is missing");
  if (hashesTo(head.hash, transaction)) return next;
  return faultAt(next, transaction.id, "does not match its hash");
}

export function describeFault({ chain, sequence, transactionId, problem }: ChainFault): string {
  const id = transactionId === undefined ? "" : ` (${transactionId})`;
  return `Transaction ${sequence} of chain ${chain}${id} ${problem}.`;
}

export function chainFinding(fault: ChainFault): Finding {
  const { chain, sequence, transactionId } = fault;
  return historyFinding("chain_broken", {
    subject: `chain ${chain}`,
    summary: describeFault(fault),
    evidence: { chain, sequence, transaction_id: transactionId },
  });
}

async function walkChain(
  sql: Sql,
  start: ChainHead,
): Promise<{ head: ChainHead; fault?: ChainFault }> {
  const readAfter = (sequence: number) => readChain(sql, start.chain, sequence, PAGE_SIZE);
  let head = start;
  let page = await readAfter(start.sequence);
  while (page.length > 0) {
    // The database reads the next page while this one is hashed.
    const nextPage = page.length < PAGE_SIZE ? [] : readAfter(page.at(-1)!.sequence);
    for (const transaction of page) {
      const next = follow(head, transaction);
      if ("problem" in next) return Promise.resolve(nextPage).then(() => ({ head, fault: next }));
      head = next;
    }
    page = await nextPage;
  }
  return { head };
}

function hashesTo(previousHash: string, transaction: Transaction): boolean {
  try {
    return chainHash(previousHash, transaction) === transaction.hash;
  } catch {
    // An edited row may hold what the ledger never writes, such as a number in its metadata.
    return false;
  }
}

function checkStart(start: ChainHead, row?: { id: string; hash: string }): ChainFault | undefined {
  if (start.hash === (start.sequence === 0 ? GENESIS_HASH : row?.hash)) return undefined;
  const problem = row === undefined ? "is missing" : "has another hash";
  return faultAt(start, row?.id, `${problem}, against the checkpoint or anchor that names it`);
}

function checkEnd(last: ChainHead, recorded: ChainHead | undefined): ChainFault | undefined {
  if (recorded?.sequence === last.sequence && recorded.hash === last.hash) return undefined;
  if (recorded === undefined || recorded.sequence <= last.sequence) {
    return faultAt(last, undefined, "ends the chain, but the chain's head says otherwise");
  }
  return faultAt({ ...last, sequence: last.sequence + 1 }, undefined, "is missing");
}

function faultAt(
  { chain, sequence }: Omit<ChainHead, "hash">,
  transactionId: string | undefined,
  problem: string,
): ChainFault {
  return { chain, sequence, transactionId, problem };
}
