import { AMOUNT_MAX, formatMoney } from "../money/amounts.ts";
import { Refusal } from "../platform/refusal.ts";
import type { Leg } from "./bookings.ts";
import { chainHash } from "./chain.ts";
import type { Families } from "./families.ts";
import {
  type Account,
  type FloorGroup,
  groupShortfallOf,
  isPool,
  isWhole,
  NeedsWholePool,
  type Shard,
  shareOf,
  shortfallOf,
} from "./floors.ts";
import type { Locked } from "./locks.ts";
import { addEntry, availableOf } from "./totals.ts";
import type { Transaction } from "./transaction.ts";

/** By how much a transaction changed what each of its accounts has available. */
type Changes = Map<Account, bigint>;

/**
 * The ledger as one batch sees it, in memory, while it holds its locks. Transactions are added on
 * trial, and then either sealed into their chains or discarded.
 */
export class Journal {
  readonly locked: Locked;
  readonly families: Families;
  readonly sealed: Transaction[] = [];
  #onTrial: Transaction[] = [];

  constructor(locked: Locked, families: Families) {
    this.locked = locked;
    this.families = families;
  }

  accountOf(tenant: string, leg: Leg): Account | undefined {
    return this.locked.needs.find(tenant, leg)?.account;
  }

  /** Adds a transaction whatever it does to floors. */
  force(transaction: Transaction): Changes {
    const { tenant, entries } = transaction;
    const unknown = entries.find((entry) => !this.accountOf(tenant, entry));
    if (unknown) throw refuseUnknown(unknown);
    const changes = this.#apply(transaction, 1);
    this.#onTrial.push(transaction);
    this.families.add(transaction);
    for (const account of changes.keys()) {
      if (overflows(shardOf(account, transaction.chain))) {
        const message = `The totals of ${account.code} would pass ${AMOUNT_MAX} minor units.`;
        throw new Refusal("amount_too_large", message, { status: 422, field: "entries" });
      }
    }
    return changes;
  }

  /** Adds a transaction, and refuses if it lowers what is frozen or below its floor. */
  add(transaction: Transaction): void {
    const changes = this.force(transaction);
    for (const [account, changeMinor] of changes) {
      if (isPool(account) && !isWhole(account)) {
        const shareMinor = shareOf(account.code, shardOf(account, transaction.chain));
        if (shareMinor < 0n || shareMinor - changeMinor < 0n) throw new NeedsWholePool();
      }
      if (changeMinor >= 0n) continue;
      if (account.frozen) {
        const message = `${account.code} is frozen and cannot spend.`;
        throw new Refusal("account_frozen", message, { status: 422, field: "entries" });
      }
      refuseIfShort(account.code, shortfallOf(account), account.currency);
      const { group } = account;
      if (group && lowers(group, changes)) {
        refuseIfShort(`The floor group ${group.name}`, groupShortfallOf(group), account.currency);
      }
    }
  }

  discard(): void {
    for (const transaction of this.#onTrial.toReversed()) {
      this.#apply(transaction, -1);
      this.families.remove(transaction);
    }
    this.#onTrial = [];
  }

  /** Gives the transactions on trial their sequence numbers and hashes. */
  seal(): Transaction[] {
    const transactions = this.#onTrial;
    this.#onTrial = [];
    for (const transaction of transactions) {
      const head = this.locked.heads.get(transaction.chain)!;
      head.sequence = transaction.sequence = head.sequence + 1;
      head.hash = transaction.hash = chainHash(head.hash, transaction);
      this.sealed.push(transaction);
    }
    return transactions;
  }

  #apply({ tenant, chain, entries }: Transaction, times: 1 | -1): Changes {
    const changes: Changes = new Map();
    for (const entry of entries) {
      const account = this.accountOf(tenant, entry)!;
      const shard = shardOf(account, chain);
      const beforeMinor = availableOf(account.code, shard);
      addEntry(shard, entry, times === 1 ? 1n : -1n);
      shard.entered += times;
      const changeMinor = availableOf(account.code, shard) - beforeMinor;
      changes.set(account, (changes.get(account) ?? 0n) + changeMinor);
    }
    return changes;
  }
}

function shardOf(account: Account, chain: number): Shard {
  const wanted = chain % account.shardCount;
  const shard = isWhole(account)
    ? account.shards[wanted]
    : account.shards.find(({ index }) => index === wanted);
  if (!shard) throw new Error(`${account.code} lacks a balance row; rebuild the projection`);
  return shard;
}

function overflows({ debits, credits, pendingDebits, pendingCredits }: Shard): boolean {
  return debits + pendingDebits > AMOUNT_MAX || credits + pendingCredits > AMOUNT_MAX;
}

function lowers({ members }: FloorGroup, changes: Changes): boolean {
  let weighted = 0n;
  for (const [account, changeMinor] of changes) {
    weighted += changeMinor * (members.get(account) ?? 0n);
  }
  return weighted < 0n;
}

function refuseIfShort(subject: string, shortMinor: bigint, currency: string): void {
  if (shortMinor === 0n) return;
  const message = `${subject} would be ${formatMoney(shortMinor, currency)} below its floor.`;
  throw new Refusal("insufficient_funds", message, { status: 422, field: "entries" });
}

export function refuseUnknown(leg: Pick<Leg, "account" | "currency">, field = "entries"): Refusal {
  const message = `There is no account ${leg.account} in ${leg.currency}.`;
  return new Refusal("unknown_account", message, { status: 422, field });
}
