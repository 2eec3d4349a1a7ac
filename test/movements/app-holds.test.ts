import assert from "node:assert/strict";
import { test } from "node:test";
import { stripeConfig } from "../inbox/stripe-source.ts";
import {
  signStripe,
  stripeCharge,
  stripeEvent,
  stripeRefund,
} from "../providers/stripe-builders.ts";
import { needsPostgres } from "../support/postgres.ts";
import { startTestService } from "../support/service.ts";

const { call, send, settled, balances, breaks } = await startTestService(stripeConfig());
const CLEARING = "asset:clearing:stripe";
const entry = (account, direction, amount) => ({ account, currency: "EUR", direction, amount });
await call("POST", "/v1/accounts", { code: CLEARING, currency: "EUR", allow_negative: true });
await call("POST", "/v1/accounts", { code: "revenue:commission", currency: "EUR" });

let count = 0;

/** One order, with its own wallet and reference. Its events name another owner, so a mix-up shows. */
async function newOrder() {
  const key = `o${(count += 1)}`;
  const wallet = `liability:order:${key}`;
  await call("POST", "/v1/accounts", { code: wallet, currency: "EUR" });
  const tell = async (type, object) => {
    assert.equal(await send("stripe", signStripe(stripeEvent(type, object))), 200);
    await settled();
  };
  const charge = (type, amount, fields) =>
    tell(
      type,
      stripeCharge(key, amount, { metadata: { reference: key, user_id: key }, ...fields }),
    );
  const order = {
    key,
    async hold(
      entries = [entry(CLEARING, "debit", 1000), entry(wallet, "credit", 1000)],
      reference = key,
    ) {
      const { status, body } = await call("POST", "/v1/holds", {
        entries,
        source: "stripe",
        reference,
      });
      assert.equal(status, 201, JSON.stringify(body));
      order.id = body.id;
    },
    close: async (how) => (await call("POST", `/v1/holds/${order.id}/${how}`, {})).status,
    authorise: () => charge("charge.succeeded", 1000, { captured: false }),
    capture: (amount = 1000, fields = {}) => charge("charge.succeeded", amount, fields),
    decline: () =>
      charge("charge.failed", 1000, { id: `ch_no_${key}`, status: "failed", captured: false }),
    refund: (amount) => tell("refund.created", stripeRefund(`re_${key}`, key, amount)),
    wallet,
    async books() {
      const [posted, pending] = [await balances(), await balances("pending_in")];
      for (const books of [posted, pending])
        assert.equal(books[`liability:wallet:${key} EUR`], undefined);
      return { posted: posted[`${wallet} EUR`] ?? 0n, pending: pending[`${wallet} EUR`] ?? 0n };
    },
  };
  return order;
}

const stories = [
  { steps: "hold capture", posted: 1000n },
  { steps: "capture hold", posted: 1000n },
  { steps: "hold authorise", pending: 1000n },
  { steps: "authorise hold", pending: 1000n },
  { steps: "authorise hold capture:600", posted: 600n },
  { steps: "hold decline" },
  { steps: "decline hold" },
  { steps: "hold decline capture", posted: 1000n },
  { steps: "hold capture decline", posted: 1000n },
  { steps: "hold void capture", posted: 1000n },
  { steps: "hold post capture", posted: 1000n },
  { steps: "hold post capture:600", posted: 600n },
  { steps: "hold post decline" },
  { steps: "capture refund:300 hold", posted: 700n },
  { steps: "refund:300 hold capture", posted: 700n },
];

for (const { steps, posted = 0n, pending = 0n } of stories) {
  test(`${steps}: ${posted} posted and ${pending} pending`, async () => {
    const order = await newOrder();
    for (const step of steps.split(" ")) {
      const [name, amount] = step.split(":");
      if (name === "post" || name === "void") assert.ok((await order.close(name)) < 300);
      else await order[name](amount && Number(amount));
    }
    assert.deepEqual(await order.books(), { posted, pending });
  });
}

test("the app cannot void a hold while the provider shows the money on its way", async () => {
  const order = await newOrder();
  await order.hold();
  await order.authorise();
  assert.equal(await order.close("void"), 409);
  assert.deepEqual(await order.books(), { posted: 0n, pending: 1000n });
});

test("a hold's reference may be the provider's own id, and its fee leg scales", async () => {
  const order = await newOrder();
  const entries = [
    entry(CLEARING, "debit", 1000),
    entry(order.wallet, "credit", 967),
    entry("revenue:commission", "credit", 33),
  ];
  await order.hold(entries, `pi_${order.key}`);
  await order.capture(500, { metadata: {} });
  assert.deepEqual(await order.books(), { posted: 484n, pending: 0n });
  assert.equal((await balances())["revenue:commission EUR"], 16n);
});

test("what a hold cannot absorb goes to suspense with a break", async () => {
  const order = await newOrder();
  await order.hold();
  await order.capture(1250);
  await order.capture(1000, { id: "ch_again", payment_intent: "pi_zz_again" });
  assert.deepEqual(await order.books(), { posted: 1000n, pending: 0n });
  assert.equal((await balances())["liability:suspense:stripe EUR"], 1250n);
  const exceeded = (await breaks()).filter(({ kind }) => kind === "hold_exceeded");
  assert.deepEqual(exceeded.map(({ amount }) => amount).sort(), ["1000", "250"]);
});

test("holds that race their events always find them", needsPostgres, async () => {
  const orders = [];
  for (let index = 0; index < 25; index += 1) orders.push(await newOrder());
  await Promise.all(orders.flatMap((order) => [order.capture(), order.hold()]));
  for (const order of orders) assert.deepEqual(await order.books(), { posted: 1000n, pending: 0n });
});
