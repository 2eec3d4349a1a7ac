// Writes fixtures/releases/<version>: a database that this version filled, its anchors, and what a
// later version must still read from them. The signing key is thrown away.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { writeAnchor } from "../../src/anchors/seal.ts";
import { makeKeyFile } from "../../src/anchors/signers/key-file.ts";
import { reconcile } from "../../src/reconcile/reconcile.ts";
import { IBAN, stripeConfig } from "../inbox/stripe-source.ts";
import * as stripe from "../providers/stripe-builders.ts";
import { camt } from "../statements/camt-writer.ts";
import { queryOnce, startPostgres } from "../support/postgres.ts";
import { scratchFolder } from "../support/servers.ts";
import { startTestService } from "../support/service.ts";
import { DATABASE, FEE, firstPayment, fromAda, KEYED, RELEASES } from "./release.ts";

const { version } = JSON.parse(readFileSync(join(RELEASES, "../../package.json"), "utf8"));
const folder = join(RELEASES, version);

async function tellOfAPayout({ send, importFile, settled }) {
  const tell = (type, object) =>
    send("stripe", stripe.signStripe(stripe.stripeEvent(type, object)));
  assert.equal(await send("stripe", firstPayment()), 200);
  assert.equal(await tell("refund.created", stripe.stripeRefund("re_1", "first", 2000)), 200);
  assert.equal(await tell("payout.paid", stripe.stripePayout("po_first", 9795)), 200);
  await settled();
  const report = stripe.stripeReport([
    {
      id: "txn_1",
      category: "charge",
      source: "ch_first",
      gross: 12_000,
      fee: 205,
      payout: "po_first",
    },
    { id: "txn_2", category: "refund", source: "re_1", gross: -2000, payout: "po_first" },
  ]);
  await importFile("stripe", report);
  const entries = [{ amountMinor: 9795n, text: "STRIPE po_first" }];
  await importFile(
    "main",
    camt([{ account: IBAN, date: new Date().toISOString().slice(0, 10), entries }]),
  );
  await settled();
}

/** A transaction of each phase. Gives the fee's answer, and a hold that is left open. */
async function useTheLedger({ ledger }) {
  async function write(key, command) {
    const { status, body } = await ledger.write({ ...KEYED, key }, command);
    assert.equal(status, 201, body);
    return JSON.parse(body).id;
  }
  const hold = (key) => write(key, { type: "hold", ...fromAda("1000") });
  await write("open", { type: "open_account", code: "revenue:fees", currency: "EUR" });
  const fee = await write(KEYED.key, FEE);
  const posted = await write("post", { type: "post", hold_id: await hold("a"), amount: "600" });
  await write("reverse", { type: "reverse", transaction_id: posted });
  await write("void", { type: "void", hold_id: await hold("b") });
  return { fee, open_hold: await hold("c") };
}

test(`write fixtures/releases/${version}`, async () => {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const server = await startPostgres();
  await queryOnce(server.url(), `create database ${DATABASE}`);
  const signer = { type: "file", path: join(scratchFolder(), "key.pem") };
  await makeKeyFile(signer.path);
  const anchors = { signer, store: { type: "folder", path: join(folder, "anchors") } };
  const running = await startTestService(
    { ...stripeConfig(), anchors },
    { DATABASE_URL: server.url(DATABASE) },
  );
  const { service } = running;
  const anchor = () => writeAnchor(service.db, service.config.anchors, { full: true });

  await tellOfAPayout(running);
  await anchor();
  const ids = await useTheLedger(service);
  const { key } = (await anchor()).anchor.statement;
  assert.equal((await reconcile(service)).outcome, "clean");
  const balances = (await service.ledger.balances("default")).data;
  await running.stop();

  const flags = ["--inserts", "--no-owner", "--exclude-schema=bullmq", server.url(DATABASE)];
  const dump = execFileSync("pg_dump", flags, { encoding: "utf8" });
  // Without psql's own commands, any client can restore it.
  writeFileSync(join(folder, "dump.sql.gz"), gzipSync(dump.replace(/^\\(un)?restrict .*\n/gm, "")));
  const expected = { public_key: key, ...ids, balances };
  writeFileSync(join(folder, "expected.json"), `${JSON.stringify(expected, null, 2)}\n`);
});
