import assert from "node:assert/strict";
import { test } from "node:test";
import {
  listEvents,
  purgeEvents,
  readEvents,
  retryEvents,
  setPaused,
} from "../../src/inbox/events.ts";
import { inboxHealth } from "../../src/inbox/health.ts";
import { replay } from "../../src/inbox/replay.ts";
import {
  signStripe,
  STRIPE_SECRET,
  stripeCharge,
  stripeEvent,
  stripeRefund,
} from "../providers/stripe-builders.ts";
import { eventually } from "../support/eventually.ts";
import { startTestService } from "../support/service.ts";
import { ADA, CLEARING, paymentToAda, stripeConfig } from "./stripe-source.ts";

const kindsOf = (breaks) => breaks.map(({ kind, severity }) => `${kind} ${severity}`).sort();

test("what is not genuine is refused and leaves nothing behind", async () => {
  const { send, service } = await startTestService(
    stripeConfig({ secrets: ["whsec_old", STRIPE_SECRET] }),
  );
  const event = stripeEvent("charge.succeeded", stripeCharge("1", 100));
  const good = signStripe(event);
  const refused = {
    "another secret": [400, "stripe", signStripe(event, "whsec_other")],
    "a stale signature": [
      400,
      "stripe",
      signStripe(event, STRIPE_SECRET, Math.floor(Date.now() / 1000) - 400),
    ],
    "a changed body": [400, "stripe", { ...good, body: good.body.replace("100", "900") }],
    "no signature": [400, "stripe", { body: good.body }],
    "no body": [400, "stripe", { headers: good.headers }],
    "an unknown source": [404, "nobody", good],
    "a bank": [404, "main", good],
    "a body over the limit": [
      413,
      "stripe",
      signStripe({ ...event, pad: "x".repeat(1024 * 1024) }),
    ],
  };
  for (const [name, [status, source, request]] of Object.entries(refused)) {
    assert.equal(await send(source, request), status, name);
  }
  assert.deepEqual(await listEvents(service.db, {}, 10), []);

  assert.equal(await send("stripe", signStripe(event, "whsec_old")), 200);
  assert.equal(await send("stripe", good), 200);
  assert.equal((await listEvents(service.db, {}, 10)).length, 1);

  for (let count = 0; count < 20; count += 1) await send("stripe", { body: "{}" });
  await eventually(async () => (await inboxHealth(service.db))[0].badSignatures >= 20);
});

test("an event that cannot be read or booked is parked, and its neighbours are booked", async () => {
  const { send, settled, balances, breaks, service } = await startTestService(stripeConfig());
  await setPaused(service.inbox.context, "stripe", true);
  const requests = [
    paymentToAda("1", 100),
    signStripe("not json"),
    paymentToAda("float", 1.5),
    paymentToAda("nul", 7, { id: "ch_\0" }),
    paymentToAda("long", 7, { id: crypto.getRandomValues(Buffer.alloc(4000)).toString("hex") }),
    paymentToAda("2", 200, { description: "\0" }),
    signStripe(stripeEvent("customer.created", { id: "cus_1" })),
    paymentToAda("3", 400, { description: "Grüße" }),
    signStripe("\0"),
  ];
  for (const request of requests) assert.equal(await send("stripe", request), 200);
  assert.equal((await listEvents(service.db, { status: "waiting" }, 10)).length, requests.length);
  assert.deepEqual(await balances(), {}, "a paused source books nothing");

  await setPaused(service.inbox.context, "stripe", false);
  await settled();
  assert.deepEqual(await balances(), { [CLEARING]: 700n, [ADA]: 700n });
  assert.deepEqual(kindsOf(await breaks()), Array(5).fill("event_parked page"));
  assert.equal((await listEvents(service.db, { status: "ignored" }, 10)).length, 1);

  assert.equal(await retryEvents(service.inbox.context, { status: "parked" }), 5);
  await settled();
  assert.deepEqual(kindsOf(await breaks()), Array(5).fill("event_parked page"));
});

test("a live event at a test source pages, and is booked once the mode is put right", async () => {
  const wrong = await startTestService(stripeConfig({ mode: "test" }));
  await wrong.send("stripe", paymentToAda("1", 100));
  await wrong.settled();
  const [found] = await wrong.breaks();
  assert.deepEqual([found.subject, found.severity], ["sources.stripe.mode", "page"]);
  assert.deepEqual(await wrong.balances(), {});
  assert.equal(await purgeEvents(wrong.service.db, {}, new Date(Date.now() + 60_000)), 0);
  await wrong.stop();

  const right = await startTestService(stripeConfig(), wrong.env);
  await retryEvents(right.service.inbox.context, { source: "stripe", status: "ignored" });
  await right.settled();
  assert.deepEqual(await right.balances(), { [CLEARING]: 100n, [ADA]: 100n });
  assert.deepEqual(await right.breaks(), []);
  await right.send("stripe", paymentToAda("2", 100, {}, { livemode: false }));
  await right.settled();
  assert.deepEqual(kindsOf(await right.breaks()), ["wrong_mode notice"]);
});

test("a refund is booked even if it overdraws, and follows its payment out of suspense", async () => {
  const { send, settled, balances, breaks } = await startTestService(stripeConfig());
  await send("stripe", signStripe(stripeEvent("refund.created", stripeRefund("re_1", "1", 150))));
  await settled();
  assert.deepEqual(await balances(), { [CLEARING]: -150n, "liability:suspense:stripe EUR": -150n });
  assert.deepEqual(kindsOf(await breaks()), ["unknown_owner notice"]);

  await send("stripe", paymentToAda("1", 100));
  await settled();
  assert.deepEqual(await balances(), { [CLEARING]: -50n, [ADA]: -50n });
  assert.deepEqual(kindsOf(await breaks()), ["overdrawn notice"]);

  await send("stripe", paymentToAda("2", 50));
  await settled();
  assert.deepEqual(await breaks(), []);
});

test("changed rules apply to new movements, and to old ones only on replay", async () => {
  const before = await startTestService(stripeConfig({ owner: undefined }));
  await before.send("stripe", paymentToAda("1", 1000));
  await before.settled();
  await before.stop();

  const rules = { platform_fee: { percent: 10 } };
  const { send, settled, balances, service } = await startTestService(
    stripeConfig(rules),
    before.env,
  );
  await send("stripe", signStripe(stripeEvent("refund.created", stripeRefund("re_1", "1", 200))));
  await send("stripe", paymentToAda("2", 100));
  await settled();
  const mixed = {
    [CLEARING]: 900n,
    "revenue:sales EUR": 800n,
    [ADA]: 90n,
    "revenue:platform_fees EUR": 10n,
  };
  assert.deepEqual(await balances(), mixed);

  const run = (dryRun) => replay(service.inbox.context, ["stripe"], { dryRun });
  const preview = await run(true);
  assert.equal(preview.movements, 1);
  assert.deepEqual(await balances(), mixed);
  assert.deepEqual(await run(false), preview);
  assert.deepEqual(await balances(), {
    [CLEARING]: 900n,
    [ADA]: 810n,
    "revenue:platform_fees EUR": 90n,
  });
  assert.equal((await run(false)).movements, 0);
});

test("a purged event loses its payload, and a repeat of it is still known", async () => {
  const { send, settled, balances, service } = await startTestService(stripeConfig());
  await send("stripe", paymentToAda("1", 100));
  await send("stripe", paymentToAda("bad", 1.5));
  await settled();
  assert.equal(await purgeEvents(service.db, {}, new Date(Date.now() - 60_000)), 0);
  assert.equal(await purgeEvents(service.db, {}, new Date(Date.now() + 60_000)), 1);
  await send("stripe", paymentToAda("1", 100));
  await settled();
  const events = await readEvents(service.db, {});
  assert.deepEqual(
    events.map(({ status, body }) => [status, body !== null]),
    [
      ["done", false],
      ["parked", true],
    ],
  );
  assert.deepEqual(await balances(), { [CLEARING]: 100n, [ADA]: 100n });
});
