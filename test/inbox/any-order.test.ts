import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import {
  signStripe,
  STRIPE_SECRET,
  stripeCharge,
  stripeDispute,
  stripeEvent,
  stripeIntent,
  stripeRefund,
} from "../providers/stripe-builders.ts";
import { startTestService } from "../support/service.ts";

const SEED = 20270103;

const stories = fc.record({
  amount: fc.integer({ min: 1000, max: 100_000 }),
  declinedFirst: fc.boolean(),
  captures: fc.array(fc.integer({ min: 100, max: 300 }), { maxLength: 3 }),
  ending: fc.constantFrom("captured", "cancelled", "open"),
  refunds: fc.array(fc.record({ amount: fc.integer({ min: 1, max: 30 }), fails: fc.boolean() }), {
    maxLength: 3,
  }),
  dispute: fc.constantFrom("none", "lost", "won"),
});

/** What the story means for the payer's wallet, by arithmetic alone. */
function truthOf({ amount, captures, ending, refunds, dispute }) {
  const taken = captures.reduce((a, b) => a + b, 0);
  const captured = ending === "captured" && captures.length === 0 ? amount : taken;
  const refunded = refunds.filter(({ fails }) => !fails).reduce((a, b) => a + b.amount, 0);
  const lost = dispute === "lost" ? 10 : 0;
  return {
    captured,
    posted: captured === 0 ? 0 : captured - refunded - lost,
    pending: ending === "open" ? amount - captured : 0,
  };
}

/** The events that Stripe would send for the story. */
function eventsOf(story, key) {
  const { amount, captures, ending } = story;
  const { captured } = truthOf(story);
  const metadata = { user_id: key };
  const events = [];
  const tell = (type, object) =>
    events.push(stripeEvent(type, object, { created: 1_790_000_000 + events.length }));
  const charge = (fields) => stripeCharge(key, amount, { metadata, ...fields });
  const intent = (fields) => stripeIntent(key, amount, { metadata, ...fields });

  if (story.declinedFirst) {
    const id = `ch_declined_${key}`;
    tell("charge.failed", charge({ id, status: "failed", captured: false }));
    tell(
      "payment_intent.payment_failed",
      intent({ latest_charge: id, status: "requires_payment_method", amount_received: 0 }),
    );
  }
  tell("charge.succeeded", charge({ captured: false }));
  let total = 0;
  for (const capture of [0, ...captures]) {
    total += capture;
    const sums = { amount_received: total, amount_capturable: amount - total };
    tell(
      "payment_intent.amount_capturable_updated",
      intent({ status: "requires_capture", ...sums }),
    );
  }
  if (ending === "captured") {
    tell("charge.captured", charge({ amount_captured: captured }));
    tell("payment_intent.succeeded", intent({ amount_received: captured }));
  } else if (ending === "cancelled") {
    tell("payment_intent.canceled", intent({ status: "canceled", amount_received: captured }));
  }
  if (captured === 0) return events;

  let refunded = 0;
  for (const [index, refund] of story.refunds.entries()) {
    const told = (status) => stripeRefund(`re_${index}_${key}`, key, refund.amount, { status });
    tell("refund.created", told("pending"));
    tell("refund.updated", told("succeeded"));
    if (ending === "captured") {
      tell(
        "charge.refunded",
        charge({ amount_captured: captured, amount_refunded: refunded + refund.amount }),
      );
    }
    if (refund.fails) tell("refund.failed", told("failed"));
    else refunded += refund.amount;
  }
  const move = (name, moved) => ({
    id: `txn_${name}_${key}`,
    amount: moved,
    fee: 0,
    currency: "eur",
    created: 1_790_000_100,
  });
  const disputed = (...moves) =>
    stripeDispute(`dp_${key}`, key, 10, { balance_transactions: moves });
  if (story.dispute !== "none") tell("charge.dispute.funds_withdrawn", disputed(move("out", -10)));
  if (story.dispute === "won") {
    tell("charge.dispute.funds_reinstated", disputed(move("out", -10), move("in", 10)));
  }
  return events;
}

test("any order and repetition of a payment's events gives the balances that arithmetic does", async () => {
  const { send, settled, balances } = await startTestService({
    sources: {
      stripe: {
        provider: "stripe",
        secrets: [STRIPE_SECRET],
        owner: "liability:wallet:{metadata.user_id}",
      },
    },
  });
  // Each story is told three times, to three payers, in three orders.
  const tellings = fc.sample(stories, { seed: SEED, numRuns: 30 }).flatMap((story, index) =>
    [0, 1, 2].map((turn) => {
      const key = `${index}x${turn}`;
      const events = eventsOf(story, key);
      const seed = SEED + index * 3 + turn;
      const [repeats] = fc.sample(fc.subarray(events), { seed, numRuns: 1 });
      // Half of the repeats come under a new id, which the inbox cannot recognise.
      const all = [
        ...events,
        ...repeats.map((event, at) => (at % 2 ? event : { ...event, id: `${event.id}b` })),
      ];
      const [order] = fc.sample(fc.shuffledSubarray(all, { minLength: all.length }), {
        seed,
        numRuns: 1,
      });
      return { key, order, truth: truthOf(story) };
    }),
  );

  // Round by round, so that the books pass through every intermediate state.
  for (let round = 0; tellings.some(({ order }) => round < order.length); round += 1) {
    const due = tellings.flatMap(({ order }) => order[round] ?? []);
    for (const status of await Promise.all(due.map((event) => send("stripe", signStripe(event))))) {
      assert.equal(status, 200);
    }
    await settled();
  }

  for (const [field, column] of [
    ["posted", "posted"],
    ["pending", "pending_in"],
  ]) {
    const expected = Object.fromEntries(
      tellings
        .filter(({ truth }) => truth[field] !== 0)
        .map(({ key, truth }) => [`liability:wallet:${key} EUR`, BigInt(truth[field])]),
    );
    expected["asset:clearing:stripe EUR"] = Object.values(expected).reduce((a, b) => a + b);
    assert.deepEqual(await balances(column), expected, `seed ${SEED}`);
  }
  assert.deepEqual(await balances("pending_out"), {});
});
