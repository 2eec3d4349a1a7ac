import assert from "node:assert/strict";
import { test } from "node:test";
import { needsPostgres } from "../support/postgres.ts";
import { startTestService } from "../support/service.ts";
import { assertProblem, clientFor, entries } from "./client.ts";

const running = await startTestService({});
const client = await clientFor(running, "default");
const [BANK, ANN, BOB] = ["asset:bank", "liability:ann", "liability:bob"];
const MAX = "9223372036854775807";
await client.open(BANK, ANN, BOB);
await client.post("/v1/transactions", { entries: entries(BANK, ANN, "1000") });
const before = await client.get("/v1/balances");

const good = entries(ANN, BOB, "5");
const withLeg = (change) => ({ entries: good.map((leg) => ({ ...leg, ...change })) });
const withNumber = (text) => JSON.stringify({ entries: good }).replaceAll('"5"', text);
const AMOUNT = "entries.0.amount";

const numbers = [
  "10.5",
  "10.00",
  "1e2",
  "1.0000000000000001",
  "0",
  "-5",
  "9007199254740993",
  "1e999",
];
type Case = [name: string, body: unknown, status: number, code: string, field?: string];
const cases: Case[] = [
  ...numbers.map((text): Case => [
    `the number ${text}`,
    withNumber(text),
    400,
    "bad_amount",
    AMOUNT,
  ]),
  ...["10.00", "0", "-5", "", " 5", "0x10"].map((amount): Case => [
    `the amount "${amount}"`,
    withLeg({ amount }),
    400,
    "bad_amount",
    AMOUNT,
  ]),
  [
    "unbalanced legs",
    { entries: [good[0], { ...good[1], amount: "4" }] },
    400,
    "unbalanced",
    "entries",
  ],
  [
    "legs in two currencies",
    { entries: [good[0], { ...good[1], currency: "USD" }] },
    400,
    "unbalanced",
    "entries",
  ],
  ["no legs", { entries: [] }, 400, "invalid_request", "entries"],
  ["too many legs", { entries: Array(65).fill(good).flat() }, 400, "too_many_entries", "entries"],
  [
    "an unknown currency",
    withLeg({ currency: "EURO" }),
    400,
    "unknown_currency",
    "entries.0.currency",
  ],
  [
    "an unknown account",
    { entries: entries(ANN, "liability:eve", 5) },
    422,
    "unknown_account",
    "entries.1.account",
  ],
  [
    "an amount past 64 bits",
    withLeg({ amount: "9223372036854775808" }),
    400,
    "amount_too_large",
    AMOUNT,
  ],
  [
    "a sum past 64 bits",
    { entries: [...entries(BANK, BOB, MAX), ...good] },
    400,
    "amount_too_large",
    "entries",
  ],
  [
    "a balance past 64 bits",
    { entries: entries(BANK, BOB, MAX) },
    422,
    "amount_too_large",
    "entries",
  ],
  [
    "more than there is",
    { entries: entries(ANN, BOB, 1001) },
    422,
    "insufficient_funds",
    "entries",
  ],
  [
    "a NUL in an account",
    withLeg({ account: "liability:a\0" }),
    400,
    "bad_text",
    "entries.0.account",
  ],
  [
    "a NUL in metadata",
    { entries: good, metadata: { note: "a\0" } },
    400,
    "bad_text",
    "metadata.note",
  ],
  ["half a surrogate pair", { entries: good, reference: "\ud83d" }, 400, "bad_text", "reference"],
  [
    "30 February",
    { entries: good, effective_at: "2027-02-30T00:00:00Z" },
    400,
    "invalid_request",
    "effective_at",
  ],
  ["a misspelt field", { entries: good, metdata: {} }, 400, "invalid_request", "metdata"],
  ["another route's type", { entries: good, type: "hold" }, 400, "invalid_request", "type"],
  ["a list", [good], 400, "invalid_request"],
  ["null", "null", 400, "invalid_request"],
  ["JSON cut short", '{"entries": [', 400, "invalid_json"],
  ["deep nesting", `${"[".repeat(100_000)}1.5${"]".repeat(100_000)}`, 400, "invalid_json"],
  ["a field given twice", withNumber('"5","amount":"6"'), 400, "invalid_json"],
  [
    "Latin-1",
    Buffer.from(JSON.stringify({ entries: good, reference: "é" }), "latin1"),
    400,
    "invalid_json",
  ],
];
for (const [name, body, status, code, field] of cases) {
  test(`${name} gives ${code} and moves nothing`, async () => {
    assertProblem(await client.call("POST", "/v1/transactions", body), { status, code, field });
    assert.deepEqual(await client.get("/v1/balances"), before);
  });
}

const KEY = "Idempotency-Key";
const badHeaders = [
  [{ "idempotency-key": null }, { status: 400, code: "idempotency_key_required", field: KEY }],
  [
    { "idempotency-key": "k".repeat(256) },
    { status: 400, code: "bad_idempotency_key", field: KEY },
  ],
  [{ "content-type": "text/plain" }, { status: 415, code: "unsupported_media_type" }],
];
test("a bad header is named, and moves nothing", async () => {
  for (const [headers, expected] of badHeaders) {
    assertProblem(
      await client.call("POST", "/v1/transactions", { entries: good }, headers),
      expected,
    );
  }
  assert.deepEqual(await client.get("/v1/balances"), before);
});

test("a form is told which type to send", async () => {
  const headers = { "content-type": "application/x-www-form-urlencoded" };
  const { body } = await client.call("POST", "/v1/transactions", { entries: good }, headers);
  assert.match(body.detail, /Content-Type: application\/json/);
});

test("a body that is too large is refused", async () => {
  const response = await client.call("POST", "/v1/transactions", " ".repeat(2 ** 20 + 1));
  assertProblem(response, { status: 413, code: "body_too_large" });
});

const badReads = [
  ["/v1/balances?limit=0", 400, "invalid_request", "limit"],
  ["/v1/balances?acount=x", 400, "invalid_request", "acount"],
  ["/v1/balances?prefix=%00", 400, "bad_text", "prefix"],
  ["/v1/balances?cursor=x", 400, "bad_cursor", "cursor"],
  ["/v1/keys?cursor=x", 400, "bad_cursor", "cursor"],
  ["/v1/keys?limit=x", 400, "invalid_request", "limit"],
  ["/v1/transactions/%00", 404, "unknown_transaction"],
  ["/v1/transactions/%zz", 400, "invalid_request"],
  ["/v2/balances", 404, "unknown_route"],
];
for (const [path, status, code, field] of badReads) {
  test(`GET ${path} gives ${code}`, async () => {
    assertProblem(await client.call("GET", path), { status, code, field });
  });
}

test("a byte-order mark, and text that looks like a number or a field, pass unchanged", async () => {
  const own = await clientFor(running, "text");
  await own.open(BANK, ANN);
  const metadata = { note: 'a: 1.0, "note": [2e3]', "a\\": '\\":' };
  const body = `\ufeff${JSON.stringify({ entries: entries(BANK, ANN, 5), metadata }, null, 2)}`;
  assert.deepEqual((await own.post("/v1/transactions", body)).metadata, metadata);
});

test(
  "overload gets 503 with Retry-After, and only what got 201 is posted",
  needsPostgres,
  async () => {
    const small = await startTestService({ ledger: { waiting_max: 2 } });
    const busy = await clientFor(small, "default");
    await busy.open(BANK, ANN);
    const { answers } = await small.service.db.transaction(async (tx) => {
      await tx.query("select from tallyhook.chain_heads for update");
      const body = { entries: entries(BANK, ANN, 1) };
      const sent = Array.from({ length: 60 }, () => busy.call("POST", "/v1/transactions", body));
      const first = await Promise.race(sent);
      assertProblem(first, { status: 503, code: "overloaded" });
      assert.equal(first.headers.get("retry-after"), "1");
      return { answers: Promise.all(sent) };
    });
    const posted = (await answers).filter(({ status }) => status === 201).length;
    assert.equal(await busy.balance(ANN), `${posted}/${posted}`);
  },
);
