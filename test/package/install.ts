// Installs the package as a stranger would. It needs the npm registry and takes minutes, so it is
// `npm run test:install` and no part of `npm test`.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, existsSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, test } from "node:test";
import { promisify } from "node:util";
import { scratchFolder } from "../support/servers.ts";

const root = join(import.meta.dirname, "../..");
const OURS =
  /^(npm_(package|lifecycle)_|npm_config_(local_prefix|loglevel)|DATABASE_|REDIS_|TALLYHOOK_)/;
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !OURS.test(name)));

async function run(cwd, program, ...args) {
  const { stdout } = await promisify(execFile)(program, args, { cwd, env }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

const CONSUMER = `
import { openTallyhook, Refusal, type ProviderModule, type TransactionView } from "tallyhook";

export type Plugin = ProviderModule;
const books = await openTallyhook();
const [bank, sales] = ["asset:bank", "revenue:sales"];
for (const code of [bank, sales]) await books.openAccount(code, { code, currency: "EUR" });
const sale: TransactionView = await books.transfer("sale", {
  entries: [
    { account: bank, currency: "EUR", direction: "debit", amount: 250n },
    { account: sales, currency: "EUR", direction: "credit", amount: 250n },
  ],
});
// @ts-expect-error If the types had decayed to any, this would compile.
const refused = await books.transfer("bad", { entries: "none" }).catch((error: unknown) => error);
console.log(sale.phase, (await books.balances()).data[0]?.posted, refused instanceof Refusal);
await books.close();
`;

const repository = scratchFolder();

before(async () => {
  const listed = await run(root, "git", "ls-files", "-z", "-co", "--exclude-standard");
  for (const path of listed.split("\0").filter((path) => path && existsSync(join(root, path)))) {
    cpSync(join(root, path), join(repository, path));
  }
  const author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  await run(repository, "git", "init");
  await run(repository, "git", "add", ".");
  await run(repository, "git", ...author, "commit", "--no-gpg-sign", "-qm", "Release");
});

async function assertWorksWhenInstalledFrom(specifier) {
  const app = scratchFolder();
  writeFileSync(join(app, "package.json"), '{"type": "module"}');
  writeFileSync(join(app, "app.ts"), CONSUMER);
  // The lockfile does not reach a consumer, so a dependency's dependency may outgrow our Node.
  await run(app, "npm", "install", "--engine-strict", "--no-audit", "--prefer-offline", specifier);

  const shipped = readdirSync(join(app, "node_modules/tallyhook"));
  assert.deepEqual(shipped.filter((name) => name !== "node_modules").sort(), [
    "CHANGELOG.md",
    "LICENSE",
    "README.md",
    "dist",
    "docs",
    "drizzle",
    "package.json",
  ]);
  const demo = await run(app, join(app, "node_modules/.bin/tallyhook"), "demo");
  assert.match(demo, /got: trigger[^]*got: resolve/);

  const strict = ["--strict", "--skipLibCheck", "false", "--module", "nodenext"];
  await run(app, join(root, "node_modules/.bin/tsc"), ...strict, "app.ts");
  assert.equal(await run(app, process.execPath, "app.js"), "POSTED 250 true\n");
}

describe("installed outside the checkout", { concurrency: true }, () => {
  test("from npm pack, the demo runs and the library imports with its types", async () => {
    symlinkSync(join(root, "node_modules"), join(repository, "node_modules"));
    await run(repository, "npm", "pack");
    const tarball = readdirSync(repository).find((name) => name.endsWith(".tgz"));
    await assertWorksWhenInstalledFrom(join(repository, tarball));
  });

  test("from a git URL, they do too", () =>
    assertWorksWhenInstalledFrom(`git+file://${repository}`));
});
