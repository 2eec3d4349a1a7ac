import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { createLogger } from "../../src/platform/log.ts";
import { openStorage } from "../../src/platform/storage.ts";
import { startScript } from "../support/cli.ts";
import { eventually } from "../support/eventually.ts";
import {
  embeddedFolder,
  needsPostgres,
  startPgBouncer,
  startPostgres,
} from "../support/postgres.ts";
import { needsRedis, startRedis } from "../support/redis.ts";
import { needs } from "../support/servers.ts";

// The queues never touch the database when they have Redis.
const withRedis = (redis) => ({ DATABASE_URL: "postgres://127.0.0.1:1/x", REDIS_URL: redis.url });

async function openQueues(t, env) {
  const storage = await openStorage(env, createLogger("silent"));
  t.after(() => storage.close());
  return storage.queues;
}

const stores = [
  { name: "Redis", ...needsRedis, start: async () => withRedis(await startRedis()) },
  { name: "embedded", start: async () => ({ TALLYHOOK_DATA: await embeddedFolder() }) },
  {
    name: "PostgreSQL behind PgBouncer",
    skip: needsPostgres.skip || needs("pgbouncer").skip,
    start: async () => ({
      DATABASE_URL: (await startPgBouncer((await startPostgres()).port)).url(),
    }),
  },
];

describe("queues", { concurrency: true }, () => {
  for (const { name, skip, start } of stores) {
    test(`on ${name}, wake-ups collapse, repeat a running job, and retry`, { skip }, async (t) => {
      const queues = await openQueues(t, await start());
      const seen = [];
      queues.work("jobs", 4, async ({ step }) => {
        seen.push(step);
        if (step === "first") {
          queues.wake("jobs", "a:1", { step: "while running" });
          queues.wake("jobs", "b", { step: "marker" });
          await eventually(() => seen.includes("marker"));
        }
        if (seen.length === 3) throw new Error("fails once");
      });
      for (let count = 0; count < 10_000; count += 1) queues.wake("jobs", "a:1", { step: "first" });
      await eventually(() => seen.length === 4);
      assert.deepEqual(seen, ["first", "marker", "while running", "while running"]);
      await queues.check();
    });
  }

  test("work resumes after Redis was down at start, hung or flushed", needsRedis, async (t) => {
    const redis = await startRedis();
    await redis.kill();
    const queues = await openQueues(t, withRedis(redis));
    const seen = new Set();
    queues.work("jobs", 1, async ({ key }) => void seen.add(key));
    const troubles = [
      { key: "down", begin: () => assert.rejects(queues.check()), end: redis.start },
      {
        key: "hung",
        begin: () => redis.freeze() && assert.rejects(queues.check()),
        end: redis.thaw,
      },
      { key: "flushed", begin: redis.flush, end: () => queues.check() },
      { key: "restarted", begin: redis.kill, end: redis.start },
    ];
    for (const { key, begin, end } of troubles) {
      await begin();
      queues.wake("jobs", key, { key });
      await end();
      await eventually(() => seen.has(key));
    }
  });

  test("work resumes after PostgreSQL was down at start or restarted", needsPostgres, async (t) => {
    const server = await startPostgres();
    await server.kill();
    const queues = await openQueues(t, { DATABASE_URL: server.url() });
    const seen = new Set();
    queues.work("jobs", 1, async ({ key }) => void seen.add(key));
    for (const key of ["down", "restarted"]) {
      await server.kill();
      queues.wake("jobs", key, { key });
      await assert.rejects(queues.check());
      await server.start();
      await eventually(() => seen.has(key));
    }
  });

  for (const trouble of ["freeze", "kill"]) {
    test(`a process exits after Redis's ${trouble}`, { ...needsRedis, timeout: 60e3 }, async () => {
      const redis = await startRedis();
      const script = fileURLToPath(new URL("queue-user.ts", import.meta.url));
      const user = startScript(script, [], withRedis(redis));
      await user.waitFor(/ran/);
      await redis[trouble]();
      const { code, stderr } = await user.stop();
      assert.equal(code, 0, stderr);
    });
  }

  test("a Redis that evicts fails the check", needsRedis, async (t) => {
    const redis = await startRedis({ maxmemory: "50mb", "maxmemory-policy": "allkeys-lru" });
    const queues = await openQueues(t, withRedis(redis));
    await assert.rejects(queues.check(), { code: "redis_evicts" });
  });
});
