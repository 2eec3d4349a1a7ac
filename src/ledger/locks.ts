import type { Sql } from "../platform/database.ts";
import type { Leg } from "./bookings.ts";
import type { ChainHead } from "./chain.ts";
import { textArray } from "./columns.ts";
import type { Account, FloorGroup } from "./floors.ts";
import { PARTITION_COUNT } from "./partition.ts";
import type { Request } from "./requests.ts";

export const ALL_CHAINS = Array.from({ length: PARTITION_COUNT }, (_, chain) => chain);

/** With every chain locked first, a transaction can call the engine again and again. */
export async function lockAllChains(tx: Sql): Promise<void> {
  await lockChains(tx, ALL_CHAINS, []);
}

/** Locks some chains, and those that some transactions are on. */
export async function lockChains(tx: Sql, chains: number[], ids: string[]): Promise<void> {
  await tx.query("select from tallyhook.lock_chains($1, $2)", [[...new Set(chains)], ids]);
}

interface Need {
  tenant: string;
  code: string;
  currency: string;
  chains: number[];
  /** Set by locking, if the account exists. */
  account: Account | undefined;
}

/** The chains and accounts that a batch may touch. */
export class Needs {
  readonly chains = new Set<number>();
  readonly accounts: Need[] = [];
  /** By code. Nearly always, one code has one tenant and one currency in a batch. */
  readonly #byCode = new Map<string, Need[]>();

  add(tenant: string, chain: number, legs: Leg[]): void {
    this.chains.add(chain);
    for (const leg of legs) {
      const { chains } = this.find(tenant, leg) ?? this.#append(tenant, leg);
      if (!chains.includes(chain)) chains.push(chain);
    }
  }

  find(tenant: string, { account, currency }: Leg): Need | undefined {
    const namesakes = this.#byCode.get(account);
    return namesakes?.find((need) => need.currency === currency && need.tenant === tenant);
  }

  #append(tenant: string, { account: code, currency }: Leg): Need {
    const need = { tenant, code, currency, chains: [], account: undefined };
    this.accounts.push(need);
    this.#byCode.set(code, [...(this.#byCode.get(code) ?? []), need]);
    return need;
  }
}

export interface LockOptions {
  /** Opens missing accounts, with this many shards. */
  shardsIfMissing?: (code: string) => number;
  wholePools: boolean;
  /** Their keys are looked up once the locks are held. */
  requests: Request[];
}

export interface Locked {
  needs: Needs;
  accounts: Account[];
  heads: Map<number, ChainHead>;
  recordedAt: string;
  outbox: boolean;
  /** The requests whose keys have been used before. */
  repeated: Request[];
}

type Membership = Pick<Account, "tenant" | "code" | "currency"> & {
  weightBps: number;
  groupId: number;
  name: string;
  floorMinor: string;
};

type ShardRow = [
  /** In the list of needs, from 1. An account reached only through its floor group has none. */
  place: number | null,
  accountId: number,
  shardCount: number,
  allowNegative: boolean,
  frozen: boolean,
  shard: number,
  unmarked: number,
  amounts: string,
  membership: Membership | null,
];

interface LockResult {
  heads: (ChainHead & { outbox: boolean })[] | null;
  shards: ShardRow[] | null;
  usedKeys: number[] | null;
  recordedAt: string;
}

export async function lockLedger(tx: Sql, needs: Needs, options: LockOptions): Promise<Locked> {
  const { shardsIfMissing, wholePools, requests } = options;
  const [row] = await tx.query<{ locked: LockResult }>(
    "select tallyhook.lock_ledger($1, $2, $3, $4, $5, $6, $7, $8, $9) as locked",
    [
      [...needs.chains],
      textArray(needs.accounts.map(({ tenant }) => tenant)),
      textArray(needs.accounts.map(({ code }) => code)),
      textArray(needs.accounts.map(({ currency }) => currency)),
      textArray(needs.accounts.map(({ chains }) => `{${chains.join()}}`)),
      shardsIfMissing ? needs.accounts.map(({ code }) => shardsIfMissing(code)) : [],
      wholePools,
      textArray(requests.map(({ tenant }) => tenant)),
      textArray(requests.map(({ key }) => key)),
    ],
  );
  const { heads, shards, usedKeys, recordedAt } = row!.locked;
  return {
    needs,
    accounts: readAccounts(shards ?? [], needs),
    heads: new Map(heads?.map((head) => [head.chain, head])),
    recordedAt,
    outbox: heads?.some((head) => head.outbox) ?? false,
    repeated: (usedKeys ?? []).map((place) => requests[place - 1]!),
  };
}

/** Rows come sorted by account and shard. A named member of a floor group comes twice. */
function readAccounts(rows: ShardRow[], needs: Needs): Account[] {
  const accounts: Account[] = [];
  const groups = new Map<number, FloorGroup>();
  for (const row of rows) {
    const [place, id, shardCount, allowNegative, frozen, index, unmarked, amounts, member] = row;
    const need = place === null ? undefined : needs.accounts[place - 1];
    let account = accounts.at(-1);
    if (account?.id !== id) {
      const { tenant, code, currency } = need ?? member!;
      const group = member ? groupOf(member, groups) : undefined;
      account = {
        id,
        tenant,
        code,
        currency,
        shardCount,
        allowNegative,
        frozen,
        shards: [],
        group,
      };
      if (member) group?.members.set(account, BigInt(member.weightBps));
      accounts.push(account);
    }
    if (need) need.account = account;
    if (account.shards.at(-1)?.index === index) continue;
    const [debits, credits, pendingDebits, pendingCredits, swept] = amounts.split(" ");
    account.shards.push({
      index,
      unmarked,
      entered: 0,
      debits: BigInt(debits!),
      credits: BigInt(credits!),
      pendingDebits: BigInt(pendingDebits!),
      pendingCredits: BigInt(pendingCredits!),
      sweptMinor: BigInt(swept!),
    });
  }
  return accounts;
}

function groupOf({ groupId, name, floorMinor }: Membership, groups: Map<number, FloorGroup>) {
  const group = groups.get(groupId) ?? { name, floorMinor: BigInt(floorMinor), members: new Map() };
  groups.set(groupId, group);
  return group;
}
