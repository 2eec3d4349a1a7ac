import { hash } from "node:crypto";

/** What the world knows that it did. Nothing here is read back from tallyhook. */
export class Truth {
  /** Euro cents by account, positive on the normal side. */
  readonly balances = new Map<string, bigint>();
  /** Acknowledged webhooks, as "source event-id". */
  readonly events = new Set<string>();
  /** The transaction that each of the application's acknowledged requests got, by its key. */
  readonly requests = new Map<string, string>();
  /** Acknowledged files, by their SHA-256. */
  readonly files = new Set<string>();

  sent(file: string | Buffer): void {
    this.files.add(hash("sha256", file));
  }

  move(debit: string, credit: string, cents: number): void {
    this.#debit(debit, BigInt(cents));
    this.#debit(credit, -BigInt(cents));
  }

  #debit(account: string, cents: bigint): void {
    const change = /^(asset|expense):/.test(account) ? cents : -cents;
    this.balances.set(account, (this.balances.get(account) ?? 0n) + change);
  }
}
