import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { booksOf } from "../support/books.ts";

const eur = (amount) => ({ amountMinor: BigInt(amount), currency: "EUR" });
const usd = (amount) => ({ amountMinor: BigInt(amount), currency: "USD" });
const object = { metadata: { user: "ada" }, cut: 150 };
const fact = (kind, id, at, claim, more) => ({
  kind,
  ids: [id],
  at,
  authority: "event",
  claim,
  ...more,
});
const payment = (at, claim, more) => fact("payment", "p", at, claim, { object, ...more });
const refund = (id, at, claim, more) =>
  fact("refund", id, at, claim, { paymentIds: ["p"], ...more });
const dispute = (at, claim, more) =>
  fact("dispute", "d", at, claim, { paymentIds: ["p"], ...more });
const authorised = (amount) => ({ type: "authorised", ...eur(amount) });
const captured = (amount, more) => ({ type: "captured", ...eur(amount), ...more });
const report = { authority: "report" };

const CLEARING = "asset:clearing:psp EUR";
const ADA = "liability:wallet:ada EUR";
const PLATFORM = "revenue:platform_fees EUR";
const paid = (amount) => ({ [CLEARING]: BigInt(amount), [ADA]: -BigInt(amount) });
const held = (amount) => ({
  [`held ${CLEARING}`]: BigInt(amount),
  [`held ${ADA}`]: -BigInt(amount),
});

const converted = [
  payment(1, { type: "captured", ...usd(10000) }),
  payment(1, { type: "converted", id: "t1", from: usd(10000), to: eur(9200) }),
];
const convertedRefund = (cost) => [
  refund("r", 2, { type: "captured", ...usd(5000) }),
  refund("r", 2, { type: "converted", id: "t2", from: usd(-5000), to: eur(-cost) }),
];

const cases = [
  { name: "an authorisation is held", facts: [payment(1, authorised(100))], books: held(100) },
  {
    name: "a later authorisation resizes the hold",
    facts: [payment(1, authorised(100)), payment(2, authorised(70))],
    books: held(70),
  },
  {
    name: "a final partial capture releases the rest",
    facts: [payment(1, authorised(100)), payment(2, captured(60))],
    books: paid(60),
  },
  {
    name: "running totals of open captures are not summed",
    facts: [
      payment(1, authorised(100)),
      payment(2, captured(30, { open: true })),
      payment(3, captured(50, { open: true })),
    ],
    books: { ...paid(50), ...held(50) },
  },
  {
    name: "cancelling keeps what was captured",
    facts: [
      payment(1, authorised(100)),
      payment(2, captured(30, { open: true })),
      payment(3, { type: "cancelled" }),
    ],
    books: paid(30),
  },
  {
    name: "a failed attempt does not touch the one that succeeds",
    facts: [
      payment(1, authorised(100), { part: "a" }),
      payment(9, { type: "failed" }, { part: "a" }),
      payment(3, captured(100), { part: "b" }),
    ],
    books: paid(100),
  },
  {
    name: "a final failure undoes a capture, even one in a report",
    facts: [
      payment(1, captured(100)),
      payment(5, captured(100, { row: "t" }), report),
      payment(3, { type: "failed" }),
    ],
    books: {},
  },
  {
    name: "a retry after a failure is held again",
    facts: [
      payment(1, captured(100)),
      payment(2, { type: "failed", retryable: true }),
      payment(3, authorised(100)),
    ],
    books: held(100),
  },
  {
    name: "a report that contradicts the events is believed",
    facts: [
      payment(1, captured(100)),
      payment(1, captured(90, { row: "t" }), { ...report, part: "c" }),
    ],
    books: paid(90),
  },
  {
    name: "a report that has only the first of two captures is not a contradiction",
    facts: [
      payment(1, captured(30, { open: true })),
      payment(2, captured(100)),
      payment(1, captured(30, { row: "t" }), report),
    ],
    books: paid(100),
  },
  {
    name: "refunds and their running totals overlap",
    facts: [
      payment(1, captured(3000)),
      payment(2, { type: "refunded", ...eur(1000) }),
      payment(3, { type: "refunded", ...eur(1500) }),
      refund("r2", 3, captured(500)),
    ],
    books: paid(1500),
  },
  {
    name: "a refund that fails leaves the running total",
    facts: [
      payment(1, captured(3000)),
      payment(2, { type: "refunded", ...eur(1000) }),
      refund("r1", 2, captured(1000)),
      refund("r1", 3, { type: "failed" }),
      payment(4, { type: "refunded", ...eur(500) }),
    ],
    books: paid(2500),
  },
  {
    name: "the refund of a released authorisation moves nothing",
    facts: [
      payment(1, authorised(100)),
      payment(2, { type: "cancelled" }),
      refund("r", 2, captured(100)),
    ],
    books: {},
  },
  {
    name: "a refund whose payment is unknown waits in suspense",
    facts: [refund("r", 2, captured(40))],
    books: { [CLEARING]: -40n, "liability:suspense:psp EUR": 40n },
  },
  {
    name: "an owner's id cannot name another account",
    facts: [payment(1, captured(100), { object: { metadata: { user: "ada:savings" } } })],
    books: { [CLEARING]: 100n, "liability:suspense:psp EUR": -100n },
  },
  {
    name: "a won dispute leaves its fee, in the accounts named for them",
    rules: { accounts: { disputes: "expense:disputes", dispute_fees: "expense:dispute_fees" } },
    facts: [
      payment(1, captured(5000)),
      dispute(2, captured(5000), { part: "withdrawn" }),
      dispute(2, { type: "fee", id: "t", ...eur(1500) }),
      dispute(3, captured(-4000), { part: "reinstated" }),
    ],
    books: {
      [CLEARING]: 2500n,
      [ADA]: -5000n,
      "expense:disputes EUR": 1000n,
      "expense:dispute_fees EUR": 1500n,
    },
  },
  {
    name: "a platform fee is its three parts, with the half rounded up",
    rules: { platform_fee: { fixed: { EUR: "0.30" }, percent: "2.5", from: "{cut}" } },
    facts: [payment(1, captured(1020))],
    books: { [CLEARING]: 1020n, [ADA]: -814n, [PLATFORM]: -206n },
  },
  {
    name: "refunds in full return the platform fee to the cent",
    rules: { platform_fee: { percent: "10", on_refund: "proportional" } },
    facts: [
      payment(1, captured(100)),
      refund("a", 2, captured(33)),
      refund("b", 3, captured(33)),
      refund("c", 4, captured(34)),
    ],
    books: {},
  },
  {
    name: "the platform may keep its fee",
    rules: { platform_fee: { percent: "10", on_refund: "keep" } },
    facts: [payment(1, captured(100)), refund("a", 2, captured(50))],
    books: { [CLEARING]: 50n, [ADA]: -40n, [PLATFORM]: -10n },
  },
  {
    name: "a refund at a worse rate is a loss",
    facts: [...converted, ...convertedRefund(4700)],
    books: {
      [CLEARING]: 4500n,
      "liability:wallet:ada USD": -5000n,
      "equity:fx:psp USD": 5000n,
      "equity:fx:psp EUR": -4600n,
      "expense:fx_loss EUR": 100n,
    },
  },
  {
    name: "a refund at a better rate is a gain",
    facts: [...converted, ...convertedRefund(4550)],
    books: {
      [CLEARING]: 4650n,
      "liability:wallet:ada USD": -5000n,
      "equity:fx:psp USD": 5000n,
      "equity:fx:psp EUR": -4600n,
      "revenue:fx_gain EUR": -50n,
    },
  },
  {
    name: "owners can be credited in the settlement currency",
    rules: { credit_in: "settlement_currency" },
    facts: [...converted, ...convertedRefund(4700)],
    books: paid(4500),
  },
  {
    name: "a conversion of the provider's balance has no owner to credit",
    rules: { credit_in: "settlement_currency" },
    facts: [
      fact("adjustment", "x", 1, { type: "converted", id: "x", from: usd(100), to: eur(92) }),
    ],
    books: {
      [CLEARING]: 92n,
      "asset:clearing:psp USD": -100n,
      "equity:fx:psp USD": 100n,
      "equity:fx:psp EUR": -92n,
    },
  },
  {
    name: "a row with only the settled amount converts the event's",
    rules: { credit_in: "settlement_currency" },
    facts: [converted[0], payment(1, captured(9200, { row: "t" }), report)],
    books: paid(9200),
  },
];

for (const { name, facts, books, rules } of cases) {
  test(`${name}, in any order and repetition`, () => {
    const source = { name: "psp", owner: "liability:wallet:{metadata.user}", ...rules };
    const orders = fc
      .subarray(facts)
      .chain((again) =>
        fc.shuffledSubarray([...facts, ...again], { minLength: facts.length + again.length }),
      );
    fc.assert(
      fc.property(orders, (order) => assert.deepEqual(booksOf(order, source), books)),
      { seed: 1, numRuns: 40 },
    );
  });
}
