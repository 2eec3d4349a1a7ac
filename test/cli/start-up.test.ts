import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import pg from "pg";
import { openTallyhook } from "../../src/index.ts";
import { runCli, startCli } from "../support/cli.ts";
import { eventually } from "../support/eventually.ts";
import { testDatabase } from "../support/postgres.ts";
import { scratchFolder } from "../support/servers.ts";

const main = join(import.meta.dirname, "../../src/cli/main.ts");

test("--help loads no package but commander", async () => {
  const hooks = join(scratchFolder(), "hooks.mjs");
  writeFileSync(
    hooks,
    `import { writeSync } from "node:fs";
     import { register } from "node:module";
     import { isMainThread } from "node:worker_threads";
     if (isMainThread) register(import.meta.url);
     export function resolve(specifier, context, next) {
       const ours = context.parentURL?.startsWith("${pathToFileURL(join(main, "../..")).href}");
       if (ours && !/^(\\.|node:|file:)/.test(specifier)) {
         writeSync(2, specifier + " by " + context.parentURL.split("/src/").at(-1) + "\\n");
       }
       return next(specifier, context);
     }`,
  );
  const { code, stderr } = await runCli(["--help"], { NODE_OPTIONS: `--import=${hooks}` });
  assert.equal(code, 0, stderr);
  assert.match(stderr, /^commander by cli\/main/m);
  assert.equal(stderr.replace(/^commander .*\n/gm, ""), "");
});

test("run as a program, the roles that work in batches get the flag of npm start", () => {
  const folder = scratchFolder();
  writeFileSync(join(folder, "node"), '#!/bin/sh\nprintf "%s|" "$@"', { mode: 0o755 });
  const env = { PATH: `${folder}:${process.env.PATH}` };
  const given = (...args) => execFileSync("sh", [main, ...args], { env, encoding: "utf8" });
  const { scripts } = JSON.parse(readFileSync(join(main, "../../../package.json"), "utf8"));
  assert.equal(given("serve"), `${scripts.start.split(" ")[1]}|${main}|serve|`);
  assert.equal(given("inspect", "my file.xml"), `${main}|inspect|my file.xml|`);
});

test("when a newer version migrates, a running process stops and says why, and will not start again", async () => {
  const { db, env: storage } = await testDatabase();
  const env = { ...storage, PORT: "0", HOST: "127.0.0.1" };
  const running = startCli(["serve"], env);
  await running.waitFor(/"msg":"started"/);
  await db.query("insert into tallyhook.migrations values (9999999999999, 'later')");
  for (const { code, stderr } of [await running.exited, await runCli(["worker"], env)]) {
    assert.equal(code, 1);
    assert.match(stderr, /migrated by a newer version of tallyhook/);
  }
});

test("the library refuses to write from then on", async () => {
  const { db, env, url } = await testDatabase();
  const books = await openTallyhook({ env });
  const client = new pg.Client(url);
  await client.connect();
  const account = { code: "asset:bank", currency: "EUR" };
  const tooNew = { code: "schema_too_new" };
  try {
    await books.openAccount("before", account);
    await db.query("insert into tallyhook.migrations values (9999999999999, 'later')");
    await eventually(() =>
      assert.rejects(books.openAccount("one", account), tooNew).then(() => true),
    );
    await assert.rejects(books.bulk([{ key: "bulk", type: "open_account", ...account }]), tooNew);
    await client.query("begin");
    await assert.rejects(books.within(client).openAccount("within", account), tooNew);
  } finally {
    await client.end();
    await books.close();
  }
});
