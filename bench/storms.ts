// How long a webhook takes from being due to be sent to the commit of its posting. Events leave on
// a fixed schedule, whatever the answers do: first at the baseline's top rate, then at 200 a second
// while another source is flooded from 256 connections or works off a backlog.
//
// `--memory` sends 1,000,000 events instead, and reads each process's resident memory on the way.
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { startPostgres } from "../test/support/postgres-server.ts";
import { startRedis } from "../test/support/redis.ts";
import { rawPost, sendAll } from "./http-load.ts";
import { stripeRequest, stripeSource } from "./stripe-load.ts";
import { percentiles } from "./transfers.ts";
import { baselineRate, CONNECTIONS, rateOf, startProduct, until } from "./webhook-rig.ts";

const { values: options } = parseArgs({ options: { memory: { type: "boolean" } } });
const SECONDS = 10;
const QUIET_RATE = 200;
const BACKLOG = 100_000;
const postgres = await startPostgres({ track_commit_timestamp: "on" });
const servers = { postgres, redis: await startRedis() };
const config = { sources: { quiet: stripeSource, noisy: stripeSource } };

const noise = (count, request) =>
  Array.from({ length: count }, () => rawPost("/webhooks/noisy", request()));

/** `disturb` starts with the first event, and is told when the last has been answered. */
async function latency({ db, port }, name, rate, disturb?) {
  const events = Array.from({ length: rate * SECONDS }, stripeRequest);
  const payments = events.map(({ body }) => JSON.parse(body).data.object.payment_intent);
  const requests = events.map((event) => rawPost("/webhooks/quiet", event));
  const start = Date.now() + 200;
  const dueAt = (index) => start + (index * 1000) / rate;
  let over = false;
  const [, others] = await Promise.all([
    sendAll(port, requests, CONNECTIONS, { dueAt }).then(() => (over = true)),
    disturb?.(() => over),
  ]);
  await until(async () => (await db.query("select from tallyhook.backlog limit 1")).length === 0);
  const commits = await db.query(
    `select extract(epoch from pg_xact_commit_timestamp(posting.xmin))::float8 * 1000 as ms
       from unnest($1::text[]) with ordinality as sent (id, place)
       join tallyhook.transactions as posting
         on (tenant, correlation) = ('default', sent.id) and correlation <> key
      order by place`,
    [payments],
  );
  if (commits.length !== events.length) throw new Error(`${name} lost or doubled events`);
  const latencies = commits.map(({ ms }, index) => ms - dueAt(index));
  return { name, "events/s": rate, ...percentiles(latencies), "others/s": others };
}

/** Gives how many it sent each second. */
const flood = (port, requests, status) => async (isOver) => {
  let sent = 0;
  for (; !isOver(); sent += requests.length) await sendAll(port, requests, CONNECTIONS, { status });
  return Math.round(sent / SECONDS);
};

async function behindBacklog(product) {
  const { db, port, posted } = product;
  const pause = (paused) =>
    db.query("update tallyhook.source_states set paused = $1 where source = 'noisy'", [paused]);
  await pause(true);
  await sendAll(port, noise(BACKLOG, stripeRequest), CONNECTIONS);
  const before = await posted();
  await pause(false);
  await until(async () => (await posted()) > before);
  return latency(product, `beside a backlog of ${BACKLOG}`, QUIET_RATE, async () => {
    const start = await posted();
    await sleep(SECONDS * 1000);
    return Math.round(((await posted()) - start) / SECONDS - QUIET_RATE);
  });
}

async function latencies() {
  const topRate = await baselineRate(servers, 20_000);
  const product = await startProduct(servers, config);
  await rateOf(product, "/webhooks/noisy", stripeRequest, 10_000);
  const forged = () => ({ ...stripeRequest(), body: stripeRequest().body });
  const duplicates = flood(product.port, noise(5000, stripeRequest), 200);
  const forgeries = flood(product.port, noise(5000, forged), 400);
  console.table([
    await latency(product, "at the baseline's top rate", topRate),
    await latency(product, "beside duplicates", QUIET_RATE, duplicates),
    await latency(product, "beside bad signatures", QUIET_RATE, forgeries),
    await behindBacklog(product),
  ]);
  await product.stop();
}

async function memory() {
  const product = await startProduct(servers, config);
  const residentMb = ({ pid }) => Math.round(execFileSync("ps", ["-o", "rss=", "-p", pid]) / 1024);
  const rows = [];
  for (let events = 100_000; events <= 1_000_000; events += 100_000) {
    const rate = await rateOf(product, "/webhooks/noisy", stripeRequest, 100_000);
    const [web, worker] = product.processes.map(residentMb);
    rows.push({ events, "events/s": rate, "web MB": web, "worker MB": worker });
  }
  console.table(rows);
  await product.stop();
}

await (options.memory ? memory() : latencies());
