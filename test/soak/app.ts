import { BANK } from "./bank.ts";

const WALLETS = Array.from({ length: 8 }, (_, number) => `liability:app:w${number}`);
const FUNDS = "asset:cash";

export const entriesOf = (debit: string, credit: string, cents: number) => [
  { account: debit, currency: "EUR", direction: "debit", amount: cents },
  { account: credit, currency: "EUR", direction: "credit", amount: cents },
];

/** An application whose few wallets are busy, so that its requests contend for locks. */
export async function openApp({ truth, client, random, bank }, clearing: string) {
  let count = 0;
  const anyWallet = () => WALLETS[random(WALLETS.length)];
  const anyTransfer = (): [string, string, number] => {
    const from = random(WALLETS.length);
    const to = (from + 1 + random(WALLETS.length - 1)) % WALLETS.length;
    return [WALLETS[from], WALLETS[to], 1 + random(9999)];
  };

  async function write(path: string, fields) {
    const key = `request-${(count += 1)}`;
    const { id } = await client.write(path, key, fields);
    truth.requests.set(key, id);
    return id;
  }

  function transfer(movement = anyTransfer()) {
    truth.move(...movement);
    return write("/v1/transactions", { entries: entriesOf(...movement) });
  }

  async function holdThen(ending: "post" | "void") {
    const movement = anyTransfer();
    if (ending === "post") truth.move(...movement);
    const id = await write("/v1/holds", { entries: entriesOf(...movement) });
    await write(`/v1/holds/${id}/${ending}`, {});
  }

  /** Only the bank's statement posts this hold. */
  async function withdraw() {
    const [wallet, cents, reference] = [anyWallet(), 1 + random(999), `WD-${1000 + count}`];
    const entries = entriesOf(wallet, BANK, cents);
    await write("/v1/holds", { entries, source: "main", reference });
    bank.book(wallet, -cents, { reference });
  }

  const open = (code: string, fields = {}) =>
    client.write("/v1/accounts", code, { code, currency: "EUR", ...fields });
  await Promise.all([
    ...WALLETS.map((code) => open(code)),
    ...[FUNDS, BANK, clearing].map((code) => open(code, { kind: "hot" })),
  ]);
  await Promise.all(WALLETS.map((wallet) => transfer([FUNDS, wallet, 100_000_000])));

  const errands = [transfer, () => holdThen("post"), () => holdThen("void"), withdraw];
  return {
    transfer,
    anyWallet,
    anyErrand: () => errands[random(errands.length)](),
    /** A hold that races the provider's events about the same payment. */
    expectPayment: (source: string, reference: string, wallet: string, cents: number) =>
      write("/v1/holds", { entries: entriesOf(clearing, wallet, cents), source, reference }),
  };
}
