// Events per second from the first request to the last posting, for the usual webhook worker
// (baseline/worker.mjs) and for tallyhook, on one throwaway PostgreSQL and Redis. tallyhook runs
// as the Procfile's `web` and `worker`, and then as the one process of `npm start`.
// Every event is a new, signed, 1.8 kB payment to one of 100,000 wallets. Both get the same number
// of connections, and a tenth as many events beforehand to warm up. `--providers` adds the others.
import { parseArgs } from "node:util";
import { startPostgres } from "../test/support/postgres-server.ts";
import { startRedis } from "../test/support/redis.ts";
import { stripeRequest, stripeSource } from "./stripe-load.ts";
import { baselineRate, startProduct, until, warmRateOf } from "./webhook-rig.ts";

const { values: options } = parseArgs({
  options: {
    events: { type: "string", default: "100000" },
    providers: { type: "boolean", default: false },
  },
});
const EVENTS = Number(options.events);
const servers = { postgres: await startPostgres(), redis: await startRedis() };

/** Lets the fetches run while nothing is booked, and gives the time that they took. */
async function fetchApart(db) {
  const count = async (table) =>
    Number((await db.query(`select count(*) from tallyhook.${table}`))[0].count);
  await until(async () => (await count("backlog")) === 0);
  const start = performance.now();
  await db.query("update tallyhook.source_states set paused = true");
  await db.query("update tallyhook.fetches set due_at = now()");
  await until(async () => (await count("fetches")) === 0);
  const waiting = await count("backlog");
  await db.query("update tallyhook.source_states set paused = false");
  // Until the sweep notices, the worker is idle.
  await until(async () => (await count("backlog")) < waiting);
  return performance.now() - start;
}

async function measure(name, { source, request }, roles = ["web", "worker"]) {
  const product = await startProduct(servers, { sources: { [name]: source } }, roles);
  const { db } = product;
  const fetches = name === "gocardless";
  if (fetches) await db.query("alter table tallyhook.fetches alter due_at set default 'infinity'");
  let sent = 0;
  const rate = await warmRateOf(
    servers.postgres,
    product,
    `/webhooks/${name}`,
    () => request((sent += 1)),
    EVENTS,
    fetches ? () => fetchApart(db) : undefined,
  );
  await product.stop();
  const label = `${name}, ${roles.join(" and ")}${fetches ? ", fetch time aside" : ""}`;
  return { name: label, events: EVENTS, "events/s": rate };
}

const stripe = { source: stripeSource, request: stripeRequest };
const results = [
  { name: "baseline", events: EVENTS / 5, "events/s": await baselineRate(servers, EVENTS / 5) },
  await measure("stripe", stripe),
];
if (!options.providers) {
  results.push(await measure("stripe", stripe, ["serve"]));
} else {
  const { PROVIDER_LOADS } = await import("./provider-events.ts");
  for (const [name, open] of Object.entries(PROVIDER_LOADS)) {
    if (name === "stripe") continue;
    const load = await open();
    results.push(await measure(name, load));
    load.close?.();
  }
}
console.log(`Stripe events are ${stripeRequest().body.length} bytes.`);
console.table(
  results.map((row) => ({ ...row, ratio: (row["events/s"] / results[0]["events/s"]).toFixed(1) })),
);
