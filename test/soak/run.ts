// The fault run: `npm run soak -- [--seed N] [--seeds COUNT] [--parallel COUNT]`.
// docs/deployment.md says what it does and what it proves.
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { z } from "zod";
import { needsPostgres } from "../support/postgres-server.ts";
import { needsRedis } from "../support/redis.ts";
import { audit } from "./audit.ts";
import { drain, endure, startRun, wavesOf } from "./fault-run.ts";

const MAIN = join(import.meta.dirname, "../../dist/cli/main.js");

const count = z.coerce.number().int().positive().max(1_000_000);
const settings = z.object({
  seed: count.default(1),
  seeds: count.default(1),
  parallel: count.default(4),
  "recovery-seconds": count.default(90),
});
const flags = Object.keys(settings.shape).map((name) => [name, { type: "string" }]);
const parsed = settings.safeParse(parseArgs({ options: Object.fromEntries(flags) }).values);
const refusal =
  needsPostgres.skip || needsRedis.skip || (parsed.error && z.prettifyError(parsed.error));
if (refusal) {
  console.error(refusal);
  process.exit(2);
}
const options = parsed.data;

async function runSeed(seed: number) {
  const began = performance.now();
  const run = await startRun(seed, {
    program: { args: [MAIN] },
    recoveryMsMax: options["recovery-seconds"] * 1000,
  });
  const { problems, faults, recoveries, world, client } = run;
  try {
    await endure(run, wavesOf(run.random));
    problems.push(...(await audit(run)));
    await drain(run);
  } catch (error) {
    problems.push(error.message);
  }
  const found = [...problems];
  await run.stop();
  const row = {
    events: world.truth.events.size,
    requests: world.truth.requests.size,
    files: world.truth.files.size,
    postings: world.feed.seen.length,
    retries: client.retries,
    faults: [...faults.values()].reduce((total, each) => total + each, 0),
  };
  const counts = Object.entries(row).map(([name, number]) => `${number} ${name}`);
  const took = `${seconds(performance.now() - began)} s`;
  console.log(
    `seed ${seed} ${found.length ? "FAILED" : "passed"} in ${took}: ${counts.join(", ")}`,
  );
  for (const { after, ms } of recoveries)
    console.log(`  ${seconds(ms)} s to recover from ${after}`);
  if (found.length > 0) console.log(`  ${[...new Set(found), keepLogs(run)].join("\n  ")}`);
  return { passed: found.length === 0, row, faults, recoveries };
}

const seconds = (ms: number) => (ms / 1000).toFixed(1);

function keepLogs({ seed, deployment }): string {
  const folder = mkdtempSync(join(tmpdir(), `tallyhook-soak-${seed}-`));
  for (const { name, lives } of deployment.processes) {
    writeFileSync(join(folder, `${name}.log`), lives.flatMap(({ lines }) => lines).join("\n"));
  }
  return `The processes' logs are in ${folder}`;
}

function totalsOf(entries: [string, number][]) {
  const totals = {};
  for (const [name, number] of entries) totals[name] = (totals[name] ?? 0) + number;
  return totals;
}

// Seeds spend most of their time waiting, so several run side by side.
const seeds = Array.from({ length: options.seeds }, (_, index) => options.seed + index).values();
const results = [];
await Promise.all(
  Array.from({ length: options.parallel }, async () => {
    for (const seed of seeds) results.push(await runSeed(seed));
  }),
);

const faults = results.flatMap((result) => [...result.faults]);
console.table(totalsOf(faults.toSorted(([one], [other]) => one.localeCompare(other))));
console.table(totalsOf(results.flatMap(({ row }) => Object.entries(row))));
const times = results.flatMap(({ recoveries }) => recoveries.map(({ ms }) => ms));
times.sort((one, other) => one - other);
const passed = results.filter((result) => result.passed).length;
console.log(
  `${passed} of ${results.length} seeds passed. Recovery took ${seconds(times[times.length >> 1] ?? 0)} s ` +
    `at the median and ${seconds(times.at(-1) ?? 0)} s at most.`,
);
// A failed seed may have left something waiting.
process.exit(passed === results.length ? 0 : 1);
