// Events per second from the first request to the last posting, for the usual webhook worker
// (baseline/worker.mjs) and for tallyhook, on one throwaway PostgreSQL and Redis. tallyhook runs
// as the Procfile's `web` and `worker`, and then as the one process of `npm start`.
// Every event is a new, signed, 1.8 kB payment to one of 100,000 wallets. Both get the same number
// of connections, and a tenth as many events beforehand to warm up. `--providers` adds the others.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { connectDatabase } from "../src/platform/database.ts";
import { migrate } from "../src/platform/migrate.ts";
import { eventually } from "../test/support/eventually.ts";
import { queryOnce, startPostgres } from "../test/support/postgres-server.ts";
import { startRedis } from "../test/support/redis.ts";
import { endProcess, freePort, scratchFolder, spawnTied } from "../test/support/servers.ts";
import { rawPost, sendAll } from "./http-load.ts";
import { SECRET, stripeRequest, stripeSource, WALLETS } from "./stripe-load.ts";

const { values: options } = parseArgs({
  options: {
    events: { type: "string", default: "100000" },
    connections: { type: "string", default: "256" },
    lanes: { type: "string" },
    providers: { type: "boolean", default: false },
    profile: { type: "string" },
  },
});
const EVENTS = Number(options.events);
const root = join(import.meta.dirname, "..");

const postgres = await startPostgres();
const redis = await startRedis();

async function measure({ name, events, processes, env, path, request, posted, aside }) {
  const port = await freePort();
  const servers = processes(port).map((args) =>
    spawnTied(process.execPath, args, {
      cwd: root,
      env: {
        PATH: process.env.PATH,
        PORT: port,
        HOST: "127.0.0.1",
        REDIS_URL: redis.url,
        LOG_LEVEL: "warn",
        ...env,
      },
      stdio: ["ignore", "inherit", "inherit"],
    }),
  );
  await eventually(() => fetch(`http://127.0.0.1:${port}/`));
  let sent = 0;
  async function rate(count) {
    const requests = Array.from({ length: count }, () => rawPost(path, request((sent += 1))));
    const start = performance.now();
    await sendAll(port, requests, Number(options.connections));
    const asideMs = (await aside?.()) ?? 0;
    await until(async () => (await posted(port)) >= sent);
    return Math.round((count * 1000) / (performance.now() - start - asideMs));
  }
  await rate(events / 10);
  await queryOnce(postgres.url(), "checkpoint");
  const perSecond = await rate(events);
  for (const server of servers) await endProcess(server, "SIGTERM");
  return { name, events, "events/s": perSecond };
}

async function until(isDone) {
  const deadline = performance.now() + 600_000;
  while (!(await isDone())) {
    if (performance.now() > deadline) throw new Error("the run did not finish");
    await sleep(20);
  }
}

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

async function baseline() {
  await queryOnce(postgres.url(), "create database baseline");
  const schema = join(root, "bench/baseline/schema.sql");
  execFileSync("psql", ["-qX", "-v", `wallets=${WALLETS}`, "-f", schema, postgres.url("baseline")]);
  return measure({
    name: "baseline",
    events: EVENTS / 5,
    processes: (port) => [["bench/baseline/worker.mjs", port, SECRET]],
    env: { PGHOST: "127.0.0.1", PGPORT: postgres.port, PGUSER: "postgres", PGDATABASE: "baseline" },
    path: "/webhooks",
    request: stripeRequest,
    posted: async (port) => Number(await (await fetch(`http://127.0.0.1:${port}/posted`)).text()),
  });
}

let databases = 0;

async function product(name, { source, request }, roles = ["web", "worker"]) {
  const database = `product_${(databases += 1)}`;
  await queryOnce(postgres.url(), `create database ${database}`);
  const folder = scratchFolder();
  const config = {
    sources: { [name]: source },
    inbox: { lanes: options.lanes && Number(options.lanes) },
  };
  writeFileSync(join(folder, "config.json"), JSON.stringify(config));
  const db = connectDatabase(postgres.url(database));
  await migrate(db);
  const fetches = name === "gocardless";
  if (fetches) await db.query("alter table tallyhook.fetches alter due_at set default 'infinity'");
  const profile = options.profile ? ["--cpu-prof", `--cpu-prof-dir=${options.profile}`] : [];
  const result = await measure({
    name: `${name}, ${roles.join(" and ")}${fetches ? ", fetch time aside" : ""}`,
    aside: fetches ? () => fetchApart(db) : undefined,
    events: EVENTS,
    processes: () =>
      roles.map((role) => [...profile, "--max-semi-space-size=64", "dist/cli/main.js", role]),
    env: {
      DATABASE_URL: postgres.url(database),
      TALLYHOOK_CONFIG: join(folder, "config.json"),
      TALLYHOOK_DATA: folder,
    },
    path: `/webhooks/${name}`,
    request,
    posted: async () =>
      Number((await db.query("select sum(sequence) from tallyhook.chain_heads"))[0].sum),
  });
  await db.close();
  return result;
}

const results = [
  await baseline(),
  await product("stripe", { source: stripeSource, request: stripeRequest }),
];
if (!options.providers) {
  results.push(
    await product("stripe", { source: stripeSource, request: stripeRequest }, ["serve"]),
  );
} else {
  const { PROVIDER_LOADS } = await import("./provider-events.ts");
  for (const [name, open] of Object.entries(PROVIDER_LOADS)) {
    if (name === "stripe") continue;
    const load = await open();
    results.push(await product(name, load));
    load.close?.();
  }
}
console.log(`Stripe events are ${stripeRequest().body.length} bytes.`);
console.table(
  results.map((row) => ({ ...row, ratio: (row["events/s"] / results[0]["events/s"]).toFixed(1) })),
);
