// The fault run's short form: every kind of fault once, and then proof that the audit can fail.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { TSX_TSCONFIG_PATH } from "../support/cli.ts";
import { needsPostgres } from "../support/postgres-server.ts";
import { needsRedis } from "../support/redis.ts";
import { audit, awaitBooked } from "./audit.ts";
import { drain, endure, ONE_WAVE, startRun } from "./fault-run.ts";

const SEED = 2;
const MAIN = join(import.meta.dirname, "../../src/cli/main.ts");
const program = {
  args: ["--import", import.meta.resolve("tsx"), MAIN],
  env: { TSX_TSCONFIG_PATH },
};
// Only a run that is stuck waits this long.
const recoveryMsMax = 300_000;

test("the fault run", { skip: needsPostgres.skip || needsRedis.skip }, async (t) => {
  const run = await startRun(SEED, { program, recoveryMsMax });
  t.after(() => run.stop());
  const { deployment, world } = run;
  await endure(run, ONE_WAVE);

  await t.test("loses nothing and doubles nothing", async () => {
    assert.deepEqual([...run.problems, ...(await audit(run))], []);
    t.diagnostic(`${world.truth.events.size} events; ${JSON.stringify([...run.faults])}`);
  });

  await t.test("catches a planted double-booking and planted lost events", async () => {
    const doubled = await bookTwice(run);
    const neverStored = await withInsertsDropped(deployment, "deliveries", world.onePayment);
    const neverBooked = await withInsertsDropped(deployment, "backlog", world.onePayment);
    const findings = (await audit(run)).join("\n");
    for (const expected of [
      `${doubled.wallet} is ${2 * doubled.cents} and should be ${doubled.cents}`,
      `${neverStored.wallet} is 0 and should be ${neverStored.cents}`,
      `${neverBooked.wallet} is 0 and should be ${neverBooked.cents}`,
      "acknowledged events are lost",
    ]) {
      assert.ok(findings.includes(expected), `"${expected}" is not in:\n${findings}`);
    }
  });

  await t.test("ends with every process leaving by itself on SIGTERM", () => drain(run));
});

/** Makes tallyhook forget a payment that it has booked, and sends the payment's events again. */
async function bookTwice({ deployment, world }) {
  const change = (text: string, values) => deployment.look((db) => db.query(text, values));
  const [{ now }] = await change("select now()");
  const payment = await world.onePayment();
  await awaitBooked(deployment, recoveryMsMax);
  await change("delete from tallyhook.deliveries where received_at > $1", [now]);
  await change("delete from tallyhook.links where key like $1", [`%\\_${payment.key}`]);
  await change("drop index tallyhook.transactions_booked_key");
  await payment.send();
  await awaitBooked(deployment, recoveryMsMax);
  return payment;
}

async function withInsertsDropped({ look }, table: string, work) {
  await look((db) =>
    db.query(`
      create function drop_row() returns trigger language plpgsql as 'begin return null; end';
      create trigger drop_row before insert on tallyhook.${table}
        for each row execute function drop_row()`),
  );
  const result = await work();
  await look((db) => db.query("drop function drop_row cascade"));
  return result;
}
