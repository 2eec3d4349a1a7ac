import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { runCli } from "../support/cli.ts";
import { scratchFolder } from "../support/servers.ts";
import { fixture } from "./reading.ts";

const folder = scratchFolder();
function saved(name, contents) {
  writeFileSync(join(folder, name), contents);
  return join(folder, name);
}

test("inspect --json gives each statement's figures in minor units", async () => {
  const { stdout } = await runCli(["inspect", saved("day", fixture("day.xml")), "--json"]);
  assert.deepEqual(JSON.parse(stdout), [
    {
      account: "DE02120300000000202051",
      currency: "EUR",
      opening: "100000",
      closing: "219750",
      entries: 2,
      credits: "125050",
      debits: "5300",
      balanced: true,
    },
  ]);
});

test("inspect reads a CSV by its source's mapping and the given encoding", async () => {
  const TALLYHOOK_CONFIG = saved(
    "tallyhook.yaml",
    `sources:
  main:
    provider: bank
    account: GB29NWBK60161331926819
    csv: { currency: GBP, columns: { date: Date, amount: Amount, balance: Balance } }`,
  );
  const path = saved("days.csv", Buffer.from(fixture("days.csv"), "latin1"));
  const args = ["inspect", path, "--source", "main", "--encoding", "windows-1252"];
  const { stdout } = await runCli(args, { TALLYHOOK_CONFIG });
  assert.match(stdout, /GB29\w+ +GBP +1000.00 +3 +1250.50 +60.50 +2190.00 +yes/);
});

test("inspect fails on a bad file, and prints only file, place and cause", async () => {
  const path = saved("bad.xml", fixture("day.xml").replace("1250.50", "12..50"));
  const { code, stdout, stderr } = await runCli(["inspect", path, "--json"]);
  assert.deepEqual([code, stdout], [1, ""]);
  assert.match(stderr, /bad.xml, <Ntry> at line 16: "12..50" is not an amount\n$/);
});
