import assert from "node:assert/strict";
import { test } from "node:test";
import { Refusal } from "../../src/platform/refusal.ts";
import { eventually } from "../support/eventually.ts";
import { testDatabase } from "../support/postgres.ts";
import { BANK, credit, debit, legs, move, openBooks } from "./books.ts";

const { db } = await testDatabase();
const [A, B, FEES, POOL] = ["liability:a", "liability:b", "revenue:fees", "liability:pool"];
const MAX = 2n ** 63n - 1n;

test("bad input is refused with a code and a field, and moves nothing", async () => {
  const { send, available } = await openBooks(db, { [A]: 100, [B]: 0 });
  const cases = [
    { entries: [debit(A, 5), credit(B, 4)], code: "unbalanced", field: "entries" },
    { entries: [debit(A, 5), credit(B, 5, "USD")], code: "unbalanced", field: "entries" },
    ...[1.5, "1.5", 0, -1, "1e3", 2 ** 53].map((amount) => ({
      entries: move(A, B, amount),
      code: "bad_amount",
      field: "entries.0.amount",
    })),
    { entries: move(A, B, MAX + 1n), code: "amount_too_large", field: "entries.0.amount" },
    { entries: [...move(A, B, MAX), ...move(A, B, 1)], code: "amount_too_large", field: "entries" },
    { entries: move(BANK, A, MAX), code: "amount_too_large", field: "entries" },
    {
      entries: Array(65)
        .fill(move(A, B, 1))
        .flat(),
      code: "too_many_entries",
      field: "entries",
    },
    { entries: move(A, "liability:x", 1), code: "unknown_account", field: "entries.1.account" },
    {
      entries: [debit(A, 1, "XYZ"), credit(B, 1)],
      code: "unknown_currency",
      field: "entries.0.currency",
    },
    { entries: move(A, B, 1), metadata: { a: "\0" }, code: "bad_text", field: "metadata.a" },
    { entries: move(A, B, 1), memo: "x", code: "invalid_request", field: "memo" },
    { entries: move(A, B, 101), code: "insufficient_funds", field: "entries" },
  ];
  for (const { code, field, ...body } of cases) {
    const refusal = await send({ type: "transfer", ...body }).catch((error) => error);
    assert.deepEqual([refusal.code, refusal.field], [code, field]);
  }
  assert.deepEqual([await available(A), await available(B)], ["100", "0"]);
});

test("a conversion balances in each currency through bridge accounts", async () => {
  const { open, must, ledger, tenant } = await openBooks(db, { [A]: 100 });
  await open(A, { currency: "JPY" });
  for (const currency of ["EUR", "JPY"])
    await open("equity:fx", { currency, allow_negative: true });
  const yen = [debit("equity:fx", 160, "JPY"), credit(A, 160, "JPY")];
  await must({ type: "transfer", entries: [...move(A, "equity:fx", 100), ...yen] });
  const { data } = await ledger.balances(tenant, { account: A });
  assert.deepEqual(
    data.map(({ currency, posted }) => currency + posted),
    ["EUR0", "JPY160"],
  );
});

test("a hold is captured in parts, with a fee, and beyond its amount", async () => {
  const { hold, must, send, transfer, balance, available } = await openBooks(db, {
    [A]: 120,
    [B]: 0,
    [FEES]: 0,
  });
  const post = { type: "post", hold_id: (await hold(A, B, 100)).id };
  assert.equal((await transfer(A, B, 21)).code, "insufficient_funds");
  assert.equal((await transfer(B, A, 1)).code, "insufficient_funds");
  await must({ ...post, amount: 30, final: false });
  await must({ ...post, entries: [debit(A, 40), credit(B, 38), credit(FEES, 2)], final: false });
  const { posted, pending_out } = await balance(A);
  assert.deepEqual([posted, pending_out, (await balance(B)).pending_in], ["50", "30", "30"]);
  assert.equal((await send({ ...post, amount: 51 })).code, "insufficient_funds");
  await must({ ...post, amount: 50 });
  assert.deepEqual(await Promise.all([A, B, FEES].map(available)), ["0", "118", "2"]);
  assert.equal((await send({ ...post, type: "void" })).code, "hold_closed");
});

test("a capture of a longer hold must say what it means", async () => {
  const { must, send, available } = await openBooks(db, { [A]: 100, [B]: 0, [FEES]: 0 });
  const { id } = await must({
    type: "hold",
    entries: [debit(A, 50), credit(B, 45), credit(FEES, 5)],
  });
  const post = { type: "post", hold_id: id, final: false };
  assert.equal((await send({ ...post, amount: 5 })).code, "ambiguous_capture");
  assert.equal((await send({ ...post, entries: move(A, BANK, 5) })).field, "keep");
  await must({ ...post, entries: move(A, BANK, 5), keep: move(A, B, 10) });
  assert.equal(await available(A), "85");
});

test("a posting is reversed once, and only with the funds to do it", async () => {
  const { transfer, hold, send, must, available } = await openBooks(db, { [A]: 100, [B]: 0 });
  const reverse = { type: "reverse", transaction_id: (await transfer(A, B, 60)).id };
  const { id } = await hold(B, BANK, 1);
  assert.equal((await send(reverse)).code, "insufficient_funds");
  assert.equal((await send({ type: "reverse", transaction_id: id })).code, "not_posted");
  await must({ type: "void", hold_id: id });
  const codes = (await Promise.all([send(reverse), send(reverse)])).map(({ code }) => code);
  assert.deepEqual(codes, [undefined, "already_reversed"]);
  assert.equal(await available(A), "100");
});

test("only holds with an expiry expire, and not while their money is in flight", async () => {
  const onSourceHolds = async (_, touched) => ({
    refusals: touched.map(({ action }) =>
      action === "void" ? new Refusal("in_flight", "") : undefined,
    ),
    after: async () => {},
  });
  const books = await openBooks(db, { [A]: 100 }, { hooks: { onSourceHolds } });
  await books.hold(A, BANK, 1);
  const { transactions } = await eventually(() => {
    const hold = { type: "hold", expires_at: new Date(Date.now() + 400).toISOString() };
    const wire = { ...hold, entries: move(A, BANK, 2), source: "main", reference: "r" };
    return books.must({ type: "group", commands: [{ ...hold, entries: move(A, BANK, 4) }, wire] });
  });
  await eventually(async () => assert.equal(await books.ledger.expireHolds(), 1));
  assert.equal(await books.available(A), "97");
  assert.equal(
    (await books.send({ type: "post", hold_id: transactions[1].id })).code,
    "hold_expired",
  );
});

test("a source must be known, and a reference is used once for it", async () => {
  const hooks = { hasSource: (_, source) => source === "main" };
  const { send } = await openBooks(db, { [A]: 100 }, { hooks });
  const hold = { type: "hold", entries: move(A, BANK, 1), source: "main", reference: "r" };
  assert.equal((await send({ ...hold, source: "mian" })).code, "unknown_source");
  const answers = [...(await Promise.all([send(hold), send(hold)])), await send(hold)];
  assert.deepEqual(
    answers.map(({ status }) => status),
    [201, 409, 409],
  );
});

test("a group is all or nothing, and a bulk is each on its own", async () => {
  const { send, hold, must, available, ledger, tenant } = await openBooks(db, { [A]: 100, [B]: 0 });
  const transfer = (...leg) => ({ type: "transfer", entries: move(...leg) });
  const post = { type: "post", hold_id: (await hold(A, B, 10)).id };
  const failing = send({ type: "group", commands: [post, transfer(A, B, 50), transfer(B, A, 61)] });
  const [refusal] = await Promise.all([failing, must(post)]);
  assert.deepEqual([refusal.code, refusal.field], ["insufficient_funds", "commands.2.entries"]);
  assert.equal(await available(B), "10");
  const open = { type: "open_account", code: FEES, currency: "EUR" };
  const commands = [
    open,
    open,
    { ...open, kind: "hot" },
    transfer(A, B, 0),
    transfer(B, FEES, 11),
    transfer(B, FEES, 10),
  ];
  const answers = await ledger.writeMany(
    { tenant },
    commands.map((command, n) => ({ key: `k${n}`, ...command })),
  );
  assert.deepEqual(
    answers.map(({ status }) => status),
    [201, 200, 409, 400, 422, 201],
  );
});

test("a frozen or overdrawn account takes money in and settles its holds", async () => {
  const { must, hold, transfer, book, booking } = await openBooks(db, { [A]: 100, [B]: 0 });
  const { id } = await hold(A, BANK, 10);
  await must({ type: "freeze", code: A, currency: "EUR" });
  assert.equal((await transfer(A, BANK, 1)).code, "account_frozen");
  await must({ type: "post", hold_id: id });
  await book(booking({ type: "transfer", legs: legs(A, BANK, 500n) }));
  assert.equal((await transfer(BANK, A, 1)).status, 201);
  await must({ type: "freeze", code: A, currency: "EUR", frozen: false });
  assert.equal((await transfer(A, BANK, 1)).code, "insufficient_funds");
});

test("a floor group weighs its accounts together", async () => {
  const { open, must, send, transfer } = await openBooks(db, { [A]: 1000 });
  await open(B, { allow_negative: true });
  const accounts = [{ code: A, weight_bps: 5000 }, { code: B }];
  const group = { type: "floor_group", name: "margin", currency: "EUR", floor: 100, accounts };
  await must(group);
  assert.equal((await transfer(B, BANK, 401)).code, "insufficient_funds");
  assert.equal((await transfer(B, BANK, 400)).status, 201);
  assert.equal((await transfer(A, BANK, 1)).code, "insufficient_funds");
  assert.equal((await transfer(A, B, 10)).status, 201);
  assert.equal((await send({ ...group, name: "second" })).code, "already_grouped");
});

test("a pool refuses exactly when the whole of it lacks the money", async () => {
  const { open, transfer, book, booking, ledger } = await openBooks(db);
  await open(POOL, { kind: "pool", shards: 32 });
  await transfer(BANK, POOL, 3200);
  assert.deepEqual([await ledger.rebalancePools(), await ledger.rebalancePools()], [1, 0]);
  assert.equal((await transfer(POOL, BANK, 3201)).code, "insufficient_funds");
  assert.equal((await transfer(POOL, BANK, 3200)).status, 201);
  const [crossing] = await book(booking({ type: "transfer", legs: legs(POOL, BANK, 20n) }));
  assert.equal(crossing.shortMinor, 20n);
  // Money paid into one shard of an overdrawn pool cannot be spent from that shard.
  const onOneShard = { correlation: "same" };
  await transfer(BANK, POOL, 15, onOneShard);
  assert.equal((await transfer(POOL, BANK, 1, onOneShard)).code, "insufficient_funds");
  await transfer(BANK, POOL, 6, onOneShard);
  assert.equal((await transfer(POOL, BANK, 2, onOneShard)).code, "insufficient_funds");
  assert.equal((await transfer(POOL, BANK, 1)).status, 201);
});

test("past the waiting limit, requests are refused at once", async () => {
  const { transfer, available } = await openBooks(db, { [A]: 0 }, { settings: { waiting_max: 3 } });
  const attempts = Array.from({ length: 5 }, () => transfer(BANK, A, 1).catch((error) => error));
  assert.deepEqual(
    (await Promise.all(attempts)).map(({ status }) => status),
    [201, 201, 201, 503, 503],
  );
  assert.equal(await available(A), "3");
});
