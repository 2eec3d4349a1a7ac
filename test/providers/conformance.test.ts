import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import fc from "fast-check";
import { booksOf } from "../support/books.ts";
import { providerFor, simulate, SIMULATORS } from "./simulation.ts";
import { FATES, feeOf, keptOf, payoutOf, stepsOf, story } from "./stories.ts";

function* orders(items) {
  if (items.length <= 1) yield items;
  else {
    for (const [index, item] of items.entries()) {
      for (const rest of orders(items.toSpliced(index, 1))) yield [item, ...rest];
    }
  }
}

function withoutZeros(balances) {
  return Object.fromEntries(
    Object.entries(balances)
      .filter(([, cents]) => cents !== 0)
      .map(([name, cents]) => [name, BigInt(cents)]),
  );
}

for (const simulator of SIMULATORS) {
  const world = await simulate(simulator);
  after(world.api.close);
  const psp = await providerFor(world.settings);
  const [event] = world.happen(story("paid"));
  const refused = { code: "bad_signature", status: 400 };
  const readingOf = async (request) => psp.provider.read((await psp.receive(request))[0].body);

  describe(simulator.name, () => {
    test("accepts the old secret and the new, and no other", async () => {
      const [old, current, other] = simulator.secrets;
      for (const secret of [old, current]) {
        assert.equal((await readingOf(world.sign(event, { secret }))).outcome, "understood");
      }
      await assert.rejects(psp.receive(world.sign(event, { secret: other })), refused);
    });

    test("refuses a request that was changed, emptied or left unsigned", async () => {
      const { headers, body } = world.sign(event);
      const changed = body.replace(/5000|50\.00|"amount":50|PM1/, (text) => `${text}0`);
      assert.notEqual(changed, body);
      await assert.rejects(psp.receive({ headers, body: changed }), refused);
      await assert.rejects(psp.receive({ headers, body: "" }), refused);
      const unsigned = body.replace("hmacSignature", "other");
      await assert.rejects(psp.receive({ headers: {}, body: unsigned }), refused);
    });

    test("gives a repeat the same id, and every other event its own", async () => {
      const idOf = async (told, options = {}) =>
        (await psp.receive(world.sign(told, options)))[0].eventId;
      assert.equal(await idOf(event, { secret: simulator.secrets[0] }), await idOf(event));
      const events = FATES.flatMap((fate) => world.happen(story(fate, { key: `id-${fate}` })));
      assert.equal(
        new Set(await Promise.all(events.map((each) => idOf(each)))).size,
        events.length,
      );
    });

    test("sets aside an event from the other mode", async () => {
      assert.deepEqual(await readingOf(world.sign(event, { test: true })), {
        outcome: "wrong_mode",
        mode: "test",
      });
      const sandbox = await providerFor({
        ...world.settings,
        mode: "test",
        ...(simulator.name === "stripe" && { api_key: undefined }),
      });
      const [{ body }] = await sandbox.receive(world.sign(event));
      assert.deepEqual(sandbox.provider.read(body), { outcome: "wrong_mode", mode: "live" });
    });

    test("keeps and ignores a type that it does not know", async () => {
      assert.equal((await readingOf(world.sign(simulator.unknownEvent))).outcome, "ignored");
    });

    test("refuses to read what is not an event", () => {
      for (const text of ["", "null", "[]", "{}", '{"id":', "[".repeat(100_000)]) {
        assert.throws(() => psp.provider.read(Buffer.from(text)), { code: "unreadable_event" });
      }
    });

    test("refuses a file that is not its report, and one cut short", async () => {
      await assert.rejects(psp.rowsOf("Date,Amount\n2026-01-05,1.00\n"), {
        code: "missing_column",
      });
      const report = simulator.report(payoutOf("1", stepsOf(story("paid")), story("paid").atMs));
      const cut = report.slice(0, report.indexOf(simulator.name === "paypal" ? '"SF"' : "50.00"));
      await assert.rejects(psp.rowsOf(cut), { code: "malformed_file" });
    });

    // PayPal's report has footers of its own, which count its rows.
    if (simulator.name !== "paypal") {
      test("passes over a row of totals that someone added", async () => {
        const report = simulator.report(payoutOf("1", stepsOf(story("paid")), story("paid").atMs));
        assert.deepEqual(await psp.rowsOf(`${report}Total,,50.00\n`), await psp.rowsOf(report));
      });
    }

    for (const fate of FATES) {
      const told = story(fate, { key: fate });
      const tellings = () =>
        Promise.all(world.happen(told).map((each) => psp.factsOf(world.sign(each))));

      if (!simulator.untoldFates?.includes(fate)) {
        test(`${fate}: every order of its steps ends the same`, async () => {
          world.happen(told);
          const steps = [];
          for (const step of stepsOf(told)) {
            const facts = await Promise.all(
              simulator.events(step).map((each) => psp.factsOf(world.sign(each))),
            );
            steps.push(facts.flat());
          }
          for (const order of orders(steps)) {
            const books = booksOf([...order, ...order].flat(), psp.source);
            const wallets = Object.entries(books).filter(([name]) => /liability|held/.test(name));
            assert.deepEqual(
              Object.fromEntries(wallets),
              withoutZeros({ "liability:wallet:ana EUR": -keptOf(told) }),
            );
          }
        });
      }

      test(`${fate}: events and report, mixed and repeated, are booked once`, async () => {
        const payout = payoutOf("1", stepsOf(told), told.atMs + 4 * 86_400_000);
        const rows =
          payout.steps.length === 0
            ? []
            : await psp.rowsOf(simulator.report({ ...payout, amount: 1 }));
        const facts = [
          ...(await tellings()),
          ...rows.map((row) => row.facts.filter(({ kind }) => kind !== "payout")),
        ];
        const expected = withoutZeros({
          "asset:clearing:psp EUR": keptOf(told) - feeOf(told),
          "expense:fees:psp EUR": feeOf(told),
          "liability:wallet:ana EUR": -keptOf(told),
        });
        const twice = [...facts, ...facts];
        fc.assert(
          fc.property(fc.shuffledSubarray(twice, { minLength: twice.length }), (order) => {
            assert.deepEqual(booksOf(order.flat(), psp.source), expected);
          }),
          { seed: 5, numRuns: 15 },
        );
      });
    }
  });
}
