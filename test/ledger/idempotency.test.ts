import assert from "node:assert/strict";
import { test } from "node:test";
import pg from "pg";
import { createLedger } from "../../src/ledger/ledger.ts";
import { ledgerSettings } from "../../src/ledger/settings.ts";
import { eventually } from "../support/eventually.ts";
import { needsPostgres, testDatabase } from "../support/postgres.ts";
import { BANK, move, openBooks } from "./books.ts";

const { db, url } = await testDatabase();
const A = "liability:a";
const payIn = (amount, more) => ({ type: "transfer", entries: move(BANK, A, amount), ...more });

test("a request gets the same bytes however it is spelt, and another gets 422", async () => {
  const { ledger, tenant, available, send } = await openBooks(db, { [A]: 0 });
  const write = (command) => ledger.write({ tenant, key: "k" }, command);
  const first = await write(
    payIn(5, { metadata: { a: "1", b: "2" }, effective_at: "2026-01-01T01:00:00+01:00" }),
  );
  const again = await write(
    payIn("5", { effective_at: "2026-01-01T00:00:00Z", metadata: { b: "2", a: "1" } }),
  );
  assert.deepEqual(again, { ...first, replayed: true });
  assert.equal((await send(payIn(6), "k")).code, "idempotency_key_reused");
  assert.equal((await send({ type: "freeze", code: A, currency: "EUR" }, "k")).status, 422);
  assert.equal(await available(A), "5");
});

test("a refusal is replayed even once the money is there", async () => {
  const { send, must } = await openBooks(db, { [A]: 0 });
  const spend = { type: "transfer", entries: move(A, BANK, 5) };
  const refusal = await send(spend, "k");
  await must(payIn(5));
  assert.deepEqual([refusal.status, await send(spend, "k")], [422, refusal]);
});

test("overlapping requests, in one batch or several, post once", async () => {
  const { ledger, tenant, available } = await openBooks(db, { [A]: 0 });
  const ledgers = [ledger, ledger, createLedger(db, ledgerSettings.parse({}))];
  const same = await Promise.all(ledgers.map((one) => one.write({ tenant, key: "k" }, payIn(5))));
  assert.equal(new Set(same.map(({ body }) => body)).size, 1);
  const rivals = await Promise.all(
    ledgers.map((one, n) => one.write({ tenant, key: "j" }, payIn(1, { correlation: `c${n}` }))),
  );
  assert.deepEqual(
    rivals.map(({ status }) => status).sort((a, b) => a - b),
    [201, 422, 422],
  );
  assert.equal(await available(A), "6");
});

test("after its response is purged, a retry still gets the original transactions", async () => {
  const { ledger, tenant, available } = await openBooks(db, { [A]: 0 });
  const group = {
    type: "group",
    commands: [payIn(1, { metadata: { zz: "1", b: "\n" } }), payIn(2)],
  };
  const first = await ledger.write({ tenant, key: "k" }, group);
  assert.equal(await ledger.purgeResponses(), 0);
  const hasty = createLedger(db, ledgerSettings.parse({ response_hours: 1e-9 }));
  await eventually(async () => {
    await hasty.purgeResponses();
    assert.deepEqual(await db.query("table tallyhook.responses"), []);
  });
  assert.deepEqual(await ledger.write({ tenant, key: "k" }, group), { ...first, replayed: true });
  assert.equal(await available(A), "3");
});

test("each answer of a long, mixed bulk is replayed from where it was stored", async () => {
  const { ledger, tenant } = await openBooks(db, { [A]: 0 });
  const kinds = [
    (n) => payIn(n + 1, { metadata: { text: `"é\\\n${n}` } }),
    () => ({ type: "transfer", entries: move(A, BANK, 1e9) }),
    (n) => ({ type: "group", commands: [payIn(n), payIn(1)] }),
  ];
  const bulk = Array.from({ length: 700 }, (_, n) => ({ key: `k${n % 690}`, ...kinds[n % 3](n) }));
  const first = await ledger.writeMany({ tenant }, bulk);
  const replays = first.map((answer, n) => ({ ...answer, replayed: answer.replayed || n < 690 }));
  assert.deepEqual(await ledger.writeMany({ tenant }, bulk), replays);

  await db.query("update tallyhook.responses set bodies = replace(bodies, 'POSTED', 'STORED')");
  assert.match((await ledger.writeMany({ tenant }, bulk))[689].body, /STORED/);
  await db.query("delete from tallyhook.responses");
  assert.deepEqual(await ledger.writeMany({ tenant }, bulk), replays);
});

test("tenants and currencies that share a batch, a key and account codes stay apart", async () => {
  const wallet = "liability:shared";
  const owners = await Promise.all([1, 2].map(() => openBooks(db, { [wallet]: 0 })));
  const { ledger, open } = owners[1];
  await open(BANK, { currency: "USD", kind: "hot" });
  await open(wallet, { currency: "USD" });
  const asked = [
    [owners[0].tenant, "EUR", "5"],
    [owners[1].tenant, "EUR", "7"],
    [owners[1].tenant, "USD", "9"],
  ];
  const sendAll = () =>
    Promise.all(
      asked.map(([tenant, currency, amount]) => {
        const entries = move(BANK, wallet, amount).map((leg) => ({ ...leg, currency }));
        return ledger.write({ tenant, key: currency }, { type: "transfer", entries });
      }),
    );
  const first = await sendAll();
  assert.equal(new Set(first.map(({ body }) => JSON.parse(body).recorded_at)).size, 1);
  assert.deepEqual(
    await sendAll(),
    first.map((answer) => ({ ...answer, replayed: true })),
  );
  for (const [tenant, currency, amount] of asked) {
    const { data } = await ledger.transactions(tenant, { key: currency });
    assert.deepEqual(
      data.map(({ entries }) => [entries[1].currency, entries[1].amount]),
      [[currency, amount]],
    );
    const balances = await ledger.balances(tenant, { account: wallet, currency });
    assert.equal(balances.data[0].posted, amount);
  }
});

test("a posting in the caller's transaction stands or falls with it", needsPostgres, async (t) => {
  const { ledger, tenant, available } = await openBooks(db, { [A]: 0 });
  const client = new pg.Client(url);
  await client.connect();
  t.after(() => client.end());
  const write = (key) => ledger.writeIn(client, { tenant, key }, payIn(5));
  await assert.rejects(write("k"), { code: "no_transaction" });
  await client.query("begin isolation level repeatable read");
  await assert.rejects(write("k"), { code: "wrong_isolation" });
  for (const [ending, expected] of [
    ["rollback", "0"],
    ["commit", "10"],
  ]) {
    await client.query("rollback; begin");
    assert.deepEqual([(await write("k")).replayed, (await write("j")).replayed], [false, false]);
    await client.query(ending);
    assert.equal(await available(A), expected);
  }
});

test("a used key is found wherever it sorts in a bulk, and only for its tenant", async () => {
  const [mine, theirs] = [await openBooks(db, { [A]: 0 }), await openBooks(db, { [A]: 0 })];
  async function replays({ ledger, tenant }, keys) {
    const commands = keys.map((key) => ({ key: `~${key}`, ...payIn(1) }));
    return (await ledger.writeMany({ tenant }, commands)).map(({ replayed }) => replayed);
  }
  await replays(mine, ["M", "m"]);
  assert.deepEqual(await replays(mine, ["x", "m", "y"]), [false, true, false]);
  assert.deepEqual(await replays(mine, ["a", "m", "B"]), [false, true, false]);
  assert.deepEqual(await replays(mine, ["b", "M", "A"]), [false, true, false]);
  assert.deepEqual(await replays(theirs, ["M", "m"]), [false, false]);
  assert.equal(await mine.available(A), "8");
});

test("a balance that changed after it was locked is not overwritten", async () => {
  const { ledger, tenant, available } = await openBooks(db, { [A]: 10 });
  const command = { type: "transfer", entries: move(A, BANK, 7) };
  const overlapping = db.transaction((tx) =>
    Promise.all(
      ["a", "b"].map((key) => ledger.writeAllIn(tx, [{ caller: { tenant, key }, command }])),
    ),
  );
  await assert.rejects(overlapping, /a balance changed/);
  assert.equal(await available(A), "10");
});
