// The books that bench/commands.ts works on: a marketplace's day, made through the real paths.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createKey } from "../dist/access/keys.js";
import { createServer } from "../dist/http/server.js";
import { inboxHealth } from "../dist/inbox/health.js";
import { createLogger } from "../dist/platform/log.js";
import { openService } from "../dist/service/service.js";
import { stripeReport } from "../test/providers/stripe-builders.ts";
import { camt } from "../test/statements/camt-writer.ts";
import { queryOnce } from "../test/support/postgres-server.ts";
import { scratchFolder } from "../test/support/servers.ts";
import { stripeRequest, stripeSource } from "./stripe-load.ts";
import { BULK, CALLER, drive } from "./transfers.ts";

const IBAN = "DE02120300000000202051";
const FEE = 30;
export const TODAY = new Date().toISOString().slice(0, 10);

const CONFIG = {
  sources: {
    stripe: { ...stripeSource, bank: "main" },
    main: {
      provider: "bank",
      account: IBAN,
      rules: [{ text: "interest", account: "revenue:interest" }],
    },
  },
  inbox: { purge_after_days: 30 },
};

export const entries = ["debit", "credit"].map((direction, side) => ({
  account: ["asset:cash", "revenue:other"][side],
  currency: "EUR",
  direction,
  amount: "100",
}));

/** A web server and a worker, in this process, on a new database with `size` payments booked. */
export async function openMarketplace(postgres, name, size) {
  await queryOnce(postgres.url(), `create database ${name}`);
  const folder = scratchFolder();
  const env = {
    PATH: process.env.PATH,
    DATABASE_URL: postgres.url(name),
    TALLYHOOK_CONFIG: join(folder, "tallyhook.yaml"),
    TALLYHOOK_DATA: folder,
  };
  Object.assign(process.env, env);
  writeFileSync(env.TALLYHOOK_CONFIG, JSON.stringify(CONFIG));
  const service = await openService(env, { log: createLogger("fatal") });
  const server = await createServer(service);
  const url = await server.listen({ port: 0, host: "127.0.0.1" });
  service.inbox.work();
  async function settle() {
    while ((await inboxHealth(service.db)).some(({ waiting }) => waiting > 0)) await sleep(100);
  }

  const charges = await takePayments(service, size);
  await settle();
  await useTheLedger(service.ledger, size / 10);
  writeFiles(folder, charges);
  const { secret: key } = await createKey(service.db, { tenant: "default", role: "admin" });
  const close = () => server.close().then(() => service.close());
  return { service, env, folder, url, key, charge: charges.at(-1), settle, close };
}

async function takePayments({ inbox }, size) {
  const charges = [];
  await drive(size, 500, async () => {
    const { headers, body } = stripeRequest();
    const { id: event, data } = JSON.parse(body);
    const { id, amount, metadata } = data.object;
    charges.push({ id, amount, event, wallet: `liability:wallet:${metadata.user_id}` });
    await inbox.receive("stripe", { headers, body: Buffer.from(body), nowMs: Date.now() });
  });
  return charges;
}

async function useTheLedger(ledger, holds) {
  const open = ({ account }) => ({
    key: account,
    type: "open_account",
    code: account,
    currency: "EUR",
    kind: "hot",
  });
  await ledger.writeMany(CALLER, entries.map(open));
  for (let made = 0; made < holds; made += BULK) {
    const length = Math.min(BULK, holds - made);
    const hold = (_, n) => ({ key: `hold-${made + n}`, type: "hold", entries });
    await ledger.writeMany(CALLER, Array.from({ length }, hold));
  }
}

/** One payout of everything. Of the bank's other lines, nine in ten fit a rule and the rest break. */
function writeFiles(folder, charges) {
  const rows = charges.map(({ id, amount }) => ({
    id: `txn_${id}`,
    category: "charge",
    source: id,
    gross: amount,
    fee: FEE,
    payout: "po_everything",
  }));
  writeFileSync(join(folder, "report.csv"), stripeReport(rows));
  const paidOut = rows.reduce((sum, { gross }) => sum + gross - FEE, 0);
  const lines = Array.from({ length: charges.length / 5 }, (_, n) => ({
    amountMinor: BigInt(20_000 + n),
    text: n % 10 === 0 ? `unexplained ${n}` : `interest ${n}`,
  }));
  const payout = { amountMinor: BigInt(paidOut), text: "STRIPE po_everything" };
  writeFileSync(
    join(folder, "statement.xml"),
    camt([{ account: IBAN, date: TODAY, entries: [payout, ...lines] }]),
  );
}
