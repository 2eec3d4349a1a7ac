import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../support/eventually.ts";
import { needsPostgres, startPostgres } from "../support/postgres.ts";
import { startTestService } from "../support/service.ts";
import { assertProblem, clientFor, entries } from "./client.ts";

test("an outage gets 503 with Retry-After, and the retry posts once", needsPostgres, async () => {
  const server = await startPostgres();
  const running = await startTestService({}, { DATABASE_URL: server.url() });
  const client = await clientFor(running, "default");
  const unseen = await clientFor(running, "default");
  await client.open("asset:bank", "liability:ann");
  const body = { entries: entries("asset:bank", "liability:ann", 5) };
  const send = () => client.call("POST", "/v1/transactions", body, { "idempotency-key": "k" });

  await server.kill();
  for (const response of [await send(), await unseen.call("GET", "/v1/balances")]) {
    assertProblem(response, { status: 503, code: "unavailable" });
    assert.equal(response.headers.get("retry-after"), "1");
  }
  await server.start();
  await eventually(async () => (await send()).status === 201);
  assert.equal(await client.balance("liability:ann"), "5/5");
});
