import assert from "node:assert/strict";
import { after, test } from "node:test";
import { booksOf } from "../support/books.ts";
import { providerFor, simulate, SIMULATORS } from "./simulation.ts";
import { DAY_MS, FATES, HOUR_MS, iso, payoutOf, stepsOf, story } from "./stories.ts";

const WALLET = "liability:wallet:ana";

/** Where only a report or an old event says when it began, that has to be told too. */
const untilReported = (fate) => fate === "refund_failed" && "new events";
const UNDATED = {
  adyen: untilReported,
  standard: untilReported,
  gocardless: (fate) =>
    /^refund|charged_back|dispute_won/.test(fate) && "new events and the report",
};

/** What the import of earlier payments says, if the payment was captured and stood at the start. */
function imported(before, facts, startMs) {
  const names = before.map(({ step }) => step);
  if (!names.includes("captured") || names.includes("returned")) return [];
  const { ids } = facts.find(({ kind, claim }) => kind === "payment" && claim.type === "captured");
  const claims = [
    { type: "earlier", amountMinor: BigInt(before[0].amount), currency: "EUR" },
    { type: "owner", account: WALLET },
  ];
  return claims.map((claim) => ({
    kind: "payment",
    ids,
    at: startMs - 1,
    authority: "operator",
    claim,
  }));
}

for (const simulator of SIMULATORS) {
  const world = await simulate(simulator, { limitEvery: Infinity });
  after(world.api.close);
  const psp = await providerFor(world.settings);

  for (const fate of FATES.filter((each) => !simulator.untoldFates?.includes(each))) {
    test(`${simulator.name}, ${fate}: wherever the start falls, only what follows it is booked`, async () => {
      const told = story(fate, { key: fate });
      world.happen(told);
      const steps = stepsOf(told);
      const events = [];
      for (const step of steps) {
        const facts = simulator.events(step).map((each) => psp.factsOf(world.sign(each)));
        events.push((await Promise.all(facts)).flat());
      }
      const payout = payoutOf("1", steps, told.atMs + 4 * DAY_MS);
      const rows =
        payout.steps.length === 0
          ? []
          : await psp.rowsOf(simulator.report({ ...payout, amount: 1 }));
      const report = rows.flatMap(({ facts }) => facts.filter(({ kind }) => kind !== "payout"));

      for (let cut = 1; cut <= steps.length; cut += 1) {
        const startMs = told.atMs + cut * DAY_MS - 12 * HOUR_MS;
        const source = { ...psp.source, start_at: iso(startMs) };
        const earlier = imported(steps.slice(0, cut), events.flat(), startMs);
        const sinceMinor = steps.slice(cut).reduce((total, { gross = 0 }) => total + gross, 0);
        const fresh = events.slice(cut).flat();
        const tellings = {
          "new events": [...earlier, ...fresh],
          "all events": [...events.flat(), ...earlier],
          "new events and the report": [...report, ...fresh, ...earlier],
          everything: [...earlier, ...report, ...events.flat().toReversed()],
        };
        for (const [what, facts] of Object.entries(tellings)) {
          if (UNDATED[simulator.name]?.(fate) === what) continue;
          const books = Object.entries(booksOf(facts, source));
          const wallets = books.filter(([name]) => /liability|held/.test(name));
          const expected = sinceMinor === 0 ? [] : [[`${WALLET} EUR`, BigInt(-sinceMinor)]];
          assert.deepEqual({ cut, what, wallets }, { cut, what, wallets: expected });
        }
      }
    });
  }
}
