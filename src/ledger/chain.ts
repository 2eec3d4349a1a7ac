import { hash } from "node:crypto";
import type { Transaction } from "./transaction.ts";

/** What comes before sequence 1 on every chain. */
export const GENESIS_HASH = "0".repeat(64);

export interface ChainHead {
  chain: number;
  sequence: number;
  hash: string;
}

const BODY_VERSION = "1";

/** SHA-256(previous ‖ id ‖ sequence ‖ fingerprint ‖ canonical body), in hex. */
export function chainHash(previousHash: string, transaction: Transaction): string {
  const { id, sequence, fingerprint } = transaction;
  const link = previousHash + id + field(String(sequence)) + fingerprint;
  return hash("sha256", link + canonicalBody(transaction));
}

/** Metadata as pairs in one order, whatever order it was written or stored in. */
export function sortedPairs(metadata: Record<string, string> | null | undefined) {
  return metadata ? Object.entries(metadata).sort(([a], [b]) => (a < b ? -1 : 1)) : [];
}

// Stored hashes depend on every byte of this. A change needs a new version beside it.
function canonicalBody(transaction: Transaction): string {
  const pairs = sortedPairs(transaction.metadata);
  let body =
    field(BODY_VERSION) +
    field(transaction.tenant) +
    field(String(transaction.chain)) +
    field(transaction.phase) +
    field(transaction.key) +
    field(transaction.correlation) +
    field(String(transaction.booked)) +
    field(transaction.actor) +
    field(transaction.holdId) +
    field(String(transaction.closesHold)) +
    field(transaction.reversesId) +
    field(transaction.source) +
    field(transaction.reference) +
    field(transaction.batch) +
    field(transaction.expiresAt) +
    field(transaction.recordedAt) +
    field(transaction.effectiveAt) +
    field(String(pairs.length));
  for (const [name, value] of pairs) body += field(name) + field(value);
  body += field(String(transaction.entries.length));
  for (const { account, currency, kind, debitMinor } of transaction.entries) {
    body += field(account) + field(currency) + field(kind) + field(String(debitMinor));
  }
  return body;
}

function field(value: string | null): string {
  return value === null ? "-" : `${Buffer.byteLength(value)}:${value}`;
}
