import assert from "node:assert/strict";
import { after, test } from "node:test";
import pg from "pg";
import { openTallyhook, Refusal } from "../../src/index.ts";
import { needsPostgres, testDatabase } from "../support/postgres.ts";
import { entries } from "./client.ts";

const { env, url } = await testDatabase();
const tallyhook = await openTallyhook({ env: { ...env, LOG_LEVEL: "silent" } });
after(() => tallyhook.close());
const [BANK, ANN] = ["asset:bank", "liability:ann"];

async function booksOf(tenant) {
  const books = tallyhook.as({ tenant, actor: "checkout" });
  for (const code of [BANK, ANN]) await books.openAccount(code, { code, currency: "EUR" });
  return { books, posted: async () => (await books.balances({ account: ANN })).data[0].posted };
}

test("the library posts bigints exactly, replays by key and throws refusals", async () => {
  const { books, posted } = await booksOf("shop");
  const big = 2n ** 53n + 1n;
  const deposit = await books.transfer("deposit", { entries: entries(BANK, ANN, big) });
  assert.deepEqual(await books.transfer("deposit", { entries: entries(BANK, ANN, big) }), deposit);
  assert.deepEqual([deposit.actor, await posted()], ["checkout", "9007199254740993"]);

  const hold = await books.hold("hold", { entries: entries(ANN, BANK, big) });
  const overdraft = books.transfer("spend", { entries: entries(ANN, BANK, 1) });
  await assert.rejects(
    overdraft,
    (error) => error instanceof Refusal && error.code === "insufficient_funds",
  );
  await assert.rejects(books.post("post", hold.id, { amount: 2 ** 53 }), {
    code: "bad_amount",
    field: "amount",
  });
  await books.post("post", hold.id, { amount: big - 1n });
  assert.equal(await posted(), "1");

  const pay = { type: "transfer", entries: entries(ANN, BANK, 1) };
  const [paid, refused] = await books.bulk([
    { key: "a", ...pay },
    { key: "b", ...pay },
  ]);
  assert.deepEqual([paid.phase, refused instanceof Refusal], ["POSTED", true]);
  await assert.rejects(tallyhook.transaction(deposit.id), { code: "unknown_transaction" });
});

test(
  "a posting in the caller's transaction commits or rolls back with it",
  needsPostgres,
  async (t) => {
    const { books, posted } = await booksOf("joined");
    const client = new pg.Client(url);
    await client.connect();
    t.after(() => client.end());
    await client.query("create table orders (id text)");
    const pay = () => books.within(client).transfer("order", { entries: entries(BANK, ANN, 5) });
    await assert.rejects(pay(), { code: "no_transaction" });
    await assert.rejects(books.within(undefined).void("none", "none"), { code: "no_transaction" });

    const endings = [
      { end: "rollback", balance: "0", orders: 0 },
      { end: "commit", balance: "5", orders: 1 },
    ];
    for (const { end, balance, orders } of endings) {
      await client.query("begin");
      await client.query("insert into orders values ($1)", [(await pay()).id]);
      assert.equal(await posted(), "0");
      await client.query(end);
      assert.deepEqual(
        [await posted(), (await client.query("table orders")).rowCount],
        [balance, orders],
      );
    }
  },
);

test("calls that overlap in the caller's transaction cannot overdraw", needsPostgres, async (t) => {
  const { books, posted } = await booksOf("overlap");
  await books.transfer("deposit", { entries: entries(BANK, ANN, 100) });
  const client = new pg.Client(url);
  await client.connect();
  t.after(() => client.end());
  await client.query("begin");
  const spend = (key) => books.within(client).transfer(key, { entries: entries(ANN, BANK, 60) });
  const outcomes = await Promise.all(
    ["first", "second"].map((key) =>
      spend(key).then(
        ({ phase }) => phase,
        ({ code }) => code,
      ),
    ),
  );
  await client.query("commit");
  assert.deepEqual([...outcomes, await posted()], ["POSTED", "insufficient_funds", "40"]);
});

test("another actor stays in the tenant, and another tenant keeps the actor", async (t) => {
  const shop = await openTallyhook({ env, tenant: "own", actor: "checkout" });
  t.after(() => shop.close());
  const { posted } = await booksOf("own");
  await booksOf("other");
  const deposit = { entries: entries(BANK, ANN, 7) };
  await shop.as({ actor: "support" }).transfer("deposit", deposit);
  assert.equal(await posted(), "7");
  assert.equal((await shop.as({ tenant: "other" }).transfer("deposit", deposit)).actor, "checkout");
});
