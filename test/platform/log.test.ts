import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { startScript } from "../support/cli.ts";
import { testDatabase } from "../support/postgres.ts";

test("logs name the failure, and hold no secret or parameter", async () => {
  const { env } = await testDatabase();
  const script = fileURLToPath(new URL("log-failures.ts", import.meta.url));
  const { code, stdout, stderr } = await startScript(script, [], env).exited;
  assert.deepEqual({ code, stdout }, { code: 0, stdout: "" }, stderr);
  const lines = stderr.trim().split("\n");
  assert.equal(lines.length, 5);
  assert.match(JSON.parse(lines[0]).err.message, /invalid input syntax for type integer/);
  assert.doesNotMatch(stderr, /hunter2/);
});
