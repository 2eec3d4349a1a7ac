import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startCli, runCli } from "../support/cli.ts";
import { eventually } from "../support/eventually.ts";
import { needsPostgres, startPostgres, testDatabase } from "../support/postgres.ts";
import { needsRedis, startRedis } from "../support/redis.ts";
import { scratchFolder } from "../support/servers.ts";
import { clientOf, startTestService } from "../support/service.ts";
import { ADA, CLEARING, paymentToAda, stripeConfig } from "./stripe-source.ts";

const needsBoth = { skip: needsPostgres.skip || needsRedis.skip };
const paidOut = (client, amount) =>
  eventually(async () => {
    assert.deepEqual(await client.balances(), {
      [CLEARING]: BigInt(amount),
      [ADA]: BigInt(amount),
    });
    return true;
  });

test(
  "with Redis down, hung or flushed, webhooks are acknowledged, and posted when it returns",
  needsBoth,
  async () => {
    const redis = await startRedis();
    await redis.kill();
    const running = await startTestService(stripeConfig(), {
      ...(await testDatabase()).env,
      REDIS_URL: redis.url,
    });
    assert.equal(await running.send("stripe", paymentToAda("down", 1)), 200);
    assert.deepEqual((await running.call("GET", "/ready")).body, {
      status: "ready",
      database: "up",
      queue: "down",
    });
    assert.deepEqual(await running.balances(), {});
    await redis.start();
    await paidOut(running, 1);

    await redis.freeze();
    assert.equal(await running.send("stripe", paymentToAda("hung", 10)), 200);
    await redis.thaw();
    await redis.flush();
    await paidOut(running, 11);
    await running.stop();
  },
);

test(
  "with PostgreSQL down the answer is 503, and the provider's retry is booked",
  needsPostgres,
  async () => {
    const postgres = await startPostgres();
    const running = await startTestService(stripeConfig(), { DATABASE_URL: postgres.url() });
    await postgres.kill();
    assert.equal(await running.send("stripe", paymentToAda("1", 100)), 503);
    assert.equal((await running.call("GET", "/ready")).status, 503);
    assert.equal((await running.call("GET", "/health")).status, 200);
    await postgres.start();
    await eventually(async () => (await running.send("stripe", paymentToAda("1", 100))) === 200);
    await paidOut(running, 100);
    await running.stop();
  },
);

const setUps = {
  "PostgreSQL and Redis": [
    needsBoth,
    async () => ({ ...(await testDatabase()).env, REDIS_URL: (await startRedis()).url }),
  ],
  "the embedded database": [{}, async () => ({})],
};

for (const [name, [needs, storage]] of Object.entries(setUps)) {
  test(
    `kill -9 under load on ${name} loses no acknowledged event and books none twice`,
    needs,
    async () => {
      const folder = scratchFolder();
      const env = {
        ...(await storage()),
        PORT: "0",
        HOST: "127.0.0.1",
        TALLYHOOK_DATA: join(folder, "data"),
        TALLYHOOK_CONFIG: join(folder, "config.json"),
      };
      writeFileSync(env.TALLYHOOK_CONFIG, JSON.stringify(stripeConfig()));
      const serve = async () => {
        const server = startCli(["serve"], env);
        const [, url] = await server.waitFor(/"address":"([^"]+)"[^]*"started"/);
        return { server, url };
      };

      const first = await serve();
      const key = (await runCli(["keys", "create", "--role", "read"], env)).stdout.trim();
      const acknowledged = [];
      const unanswered = [];
      let next = 0;
      const sender = async () => {
        while (next < 5000) {
          const number = (next += 1);
          const status = await clientOf(first.url)
            .send("stripe", paymentToAda(number, number))
            .catch(() => 0);
          if (status !== 200) return unanswered.push(number);
          if (acknowledged.push(number) === 600) void first.server.kill();
        }
      };
      await Promise.all(Array.from({ length: 32 }, sender));
      await first.server.exited;
      assert.ok(acknowledged.length >= 600 && unanswered.length > 0);

      // As a provider would, this sends again only what was not acknowledged.
      const second = await serve();
      const client = clientOf(second.url, key);
      for (const number of unanswered)
        assert.equal(await client.send("stripe", paymentToAda(number, number)), 200);
      await paidOut(client, (next * (next + 1)) / 2);
      assert.equal((await runCli(["reconcile", "--full"], env)).code, 0);
      assert.equal((await second.server.stop()).code, 0);
    },
  );
}
