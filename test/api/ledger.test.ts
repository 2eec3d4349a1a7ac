import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { runCli } from "../support/cli.ts";
import { startTestService } from "../support/service.ts";
import { assertProblem, clientFor, entries } from "./client.ts";

const running = await startTestService({});
const [BANK, ANN, BOB] = ["asset:bank", "liability:ann", "liability:bob"];

async function funded(amount = "1000") {
  const client = await clientFor(running, randomUUID());
  await client.open(BANK, ANN, BOB);
  const deposit = await client.post("/v1/transactions", { entries: entries(BANK, ANN, amount) });
  return { ...client, deposit };
}

test("a hold is posted in parts, voided and reversed, under the key that acted", async () => {
  const { post, get, call, balance, key } = await funded();
  const hold = await post("/v1/holds", { entries: entries(ANN, BOB, 600), reference: "order 1" });
  assert.equal(hold.actor, key.id);
  assert.equal(await balance(ANN), "1000/400");
  const part = await post(`/v1/holds/${hold.id}/post`, { amount: "100", final: false });
  assert.equal(await balance(ANN), "900/400");
  assert.equal((await call("POST", `/v1/holds/${hold.id}/void`)).status, 201);
  assert.equal(await balance(ANN), "900/900");
  assert.equal((await call("POST", `/v1/holds/${hold.id}/post`, "")).status, 409);
  await post(`/v1/transactions/${part.id}/reverse`);
  assert.equal(await balance(ANN), "1000/1000");

  assert.ok((await get(`/v1/transactions/${hold.id}`)).followed_by.includes(part.id));
  assert.equal((await get("/v1/transactions?reference=order%201")).data[0].id, hold.id);
  assert.equal((await get(`/v1/transactions?key=${part.key}`)).data[0].id, part.id);
});

test("a retry gets the first answer's status and bytes, and posts nothing", async () => {
  const { call, post, balance } = await funded();
  const send = (key, amount) =>
    call(
      "POST",
      "/v1/transactions",
      { entries: entries(ANN, BOB, amount) },
      { "idempotency-key": key },
    );

  const overlapping = await Promise.all(Array.from({ length: 8 }, () => send("k", "5")));
  const answers = [...overlapping, await send('"k"', 5)];
  assert.equal(new Set(answers.map(({ status, text }) => `${status} ${text}`)).size, 1);
  assert.equal(answers.filter(({ headers }) => !headers.has("idempotent-replayed")).length, 1);
  assertProblem(await send("k", "6"), { status: 422, code: "idempotency_key_reused" });
  assert.equal(await balance(BOB), "5/5");

  const refusal = await send("too much", "2000");
  await post("/v1/transactions", { entries: entries(BANK, ANN, "5000") });
  const replay = await send("too much", "2000");
  assert.deepEqual([replay.status, replay.text], [422, refusal.text]);
  assert.equal(replay.headers.get("content-type"), refusal.headers.get("content-type"));
});

test("a group is all or nothing, and in bulk each command stands alone", async () => {
  const { call, post, balance } = await funded();
  const pay = (amount) => ({ type: "transfer", entries: entries(ANN, BOB, amount) });
  const group = await call("POST", "/v1/groups", { commands: [pay("600"), pay("600")] });
  assert.deepEqual([group.body.code, await balance(BOB)], ["insufficient_funds", "0/0"]);
  assert.equal(
    (await post("/v1/groups", { commands: [pay("1"), pay("2")] })).transactions.length,
    2,
  );

  const commands = [
    { key: "a", ...pay("600") },
    { key: "b", ...pay("600") },
    { key: "c", ...pay("1.5") },
    pay("1"),
    { key: "a", ...pay("600") },
    { key: "d", ...pay("7") },
  ];
  const { data } = await post("/v1/bulk", { commands });
  assert.deepEqual(
    data.map(({ status }) => status),
    [201, 422, 400, 400, 201, 201],
  );
  assert.deepEqual(data[4], { ...data[0], replayed: true });
  assert.equal(await balance(BOB), "610/610");
});

test("freezing, floor groups and pools limit spending", async () => {
  const { call, post, get } = await funded();
  const spend = async (from, amount) => {
    const { body } = await call("POST", "/v1/transactions", {
      entries: entries(from, BOB, amount),
    });
    return body.code ?? body.phase;
  };
  const freezing = await call("POST", "/v1/accounts/freeze", { code: ANN, currency: "EUR" });
  assert.deepEqual([freezing.status, await spend(ANN, 1)], [200, "account_frozen"]);
  await post("/v1/accounts/freeze", { code: ANN, currency: "EUR", frozen: false });

  await post("/v1/floor-groups", {
    name: "margin",
    currency: "EUR",
    floor: "900",
    accounts: [{ code: ANN }],
  });
  assert.deepEqual(
    [await spend(ANN, 101), await spend(ANN, 100)],
    ["insufficient_funds", "POSTED"],
  );

  const pool = "liability:pool";
  await post("/v1/accounts", { code: pool, currency: "EUR", kind: "pool", shards: 32 });
  await post("/v1/transactions", { entries: entries(BANK, pool, 50) });
  assert.deepEqual(
    [await spend(pool, 51), await spend(pool, 50)],
    ["insufficient_funds", "POSTED"],
  );
  assert.equal((await get(`/v1/accounts?account=${pool}`)).data[0].shards, 32);
});

test("every list can be walked by its cursor", async () => {
  const { get, post } = await funded();
  await post("/v1/transactions", { entries: entries(ANN, BOB, 1), correlation: "c" });
  await post("/v1/transactions", { entries: entries(ANN, BOB, 2), correlation: "c" });
  await post("/v1/keys", { role: "read" });
  const lists = [
    "accounts?",
    "balances?",
    "trial-balance?",
    "keys?",
    "transactions?correlation=c&",
    `entries?account=${ANN}&currency=EUR&`,
  ];
  for (const list of lists) {
    let page = await get(`/v1/${list}limit=1`);
    const rows = [...page.data];
    while (page.next) {
      page = await get(`/v1/${list}limit=1&cursor=${page.next}`);
      rows.push(...page.data);
    }
    assert.ok(rows.length > 1, list);
    assert.deepEqual(rows, (await get(`/v1/${list}`)).data);
  }
});

test("an amount above 2^53 is exact on every route and in the commands", async () => {
  const big = "9007199254740993";
  const { post, get, balance, deposit, key } = await funded(big);
  const hold = await post("/v1/holds", { entries: entries(ANN, BOB, big) });
  const posted = await post(`/v1/holds/${hold.id}/post`, { amount: big });
  const reversal = await post(`/v1/transactions/${posted.id}/reverse`);
  const pay = { type: "transfer", entries: entries(ANN, BOB, big) };
  const [{ body: bulk }] = (await post("/v1/bulk", { commands: [{ key: "k", ...pay }] })).data;
  const read = await get(`/v1/transactions/${bulk.id}`);
  const listed = (await get(`/v1/entries?account=${BOB}&currency=EUR`)).data;
  const legs = [deposit, hold, posted, reversal, bulk, read].flatMap((each) => each.entries);
  assert.deepEqual(new Set([...legs, ...listed].map(({ amount }) => amount)), new Set([big]));
  assert.equal(listed.at(-1).balance.posted, big);
  assert.equal(await balance(BOB), `${big}/${big}`);
  assert.match(JSON.stringify(await get("/v1/events")), new RegExp(`"amount":"${big}"`));

  const then = await get(`/v1/trial-balance?as_of=${deposit.recorded_at}`);
  assert.deepEqual(then.totals, [{ currency: "EUR", debits: big, credits: big }]);

  const commands = [["balances", "--json"], ["trial-balance"], ["entries", BOB, "EUR"]];
  const [json, ...tables] = await Promise.all(
    commands.map((args) => runCli([...args, "--tenant", key.tenant], running.env)),
  );
  assert.deepEqual(JSON.parse(json.stdout), (await get("/v1/balances")).data);
  for (const { stdout } of tables) assert.match(stdout, / 90071992547409\.93\b/);
});
