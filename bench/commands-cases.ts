// What bench/commands.ts times. A word in capitals stands for an id in the books.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createKey } from "../dist/access/keys.js";
import { openSigner } from "../dist/anchors/archive.js";
import { entries } from "./commands-books.ts";
import { stripeRequest } from "./stripe-load.ts";

/** These finish the books. */
export const FIRST_COMMANDS = [
  "inspect statement.xml",
  "import report.csv --dry-run",
  "import report.csv",
  "import statement.xml --dry-run",
  "import statement.xml",
  "anchor",
];

const COMMANDS = [
  "--version",
  "migrate",
  "doctor",
  "serve",
  "web",
  "worker",
  "scheduler",
  "verifier",
  "relay",
  "status",
  "runs",
  "reconcile",
  "reconcile --full",
  "breaks list --json",
  "balances",
  "balances --as-of NOW --axis effective",
  "trial-balance",
  "entries asset:clearing:stripe EUR",
  "rebuild",
  "trace CHARGE",
  "trace po_everything",
  "events list",
  "events list --status parked",
  "events show EVENT",
  "events retry",
  "pause stripe",
  "resume stripe",
  "replay --dry-run",
  "verify",
  "audit key",
  "audit bundle",
  "audit proof TRANSACTION",
  "verify --bundle audit-bundle.out --public-key SIGNER",
  "keys create --role read",
  "keys list",
  "keys revoke KEY",
  "streams parked",
  "events purge --before NOW",
];

export async function commandsOn(books) {
  const { db } = books.service;
  const call = callerOf(books);
  const values = {
    NOW: new Date().toISOString(),
    CHARGE: books.charge.id,
    EVENT: books.charge.event,
    TRANSACTION: (await call("GET", "/v1/transactions?key=hold-0")).data[0].id,
    SIGNER: (await openSigner(books.service.config.anchors)).publicKey,
    KEY: (await createKey(db, { tenant: "default", role: "read" })).id,
  };
  return { lines: COMMANDS, values };
}

function callerOf({ url, key }) {
  return async (method, path, body, headers = { "content-type": "application/json" }) => {
    const response = await fetch(url + path, {
      method,
      headers: {
        authorization: `Bearer ${key}`,
        "idempotency-key": crypto.randomUUID(),
        ...headers,
      },
      body: body?.constructor === Object ? JSON.stringify(body) : body,
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${text}`);
    return response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text;
  };
}

const READS = [
  "/health",
  "/ready",
  "/metrics",
  "/openapi.json",
  "/v1/accounts",
  "/v1/balances",
  "/v1/balances?prefix=liability&limit=1000",
  "/v1/entries?account=asset:clearing:stripe&currency=EUR",
  "/v1/transactions?key=hold-0",
  "/v1/trial-balance",
  "/v1/breaks",
  "/v1/events",
  "/v1/events?events=all&limit=1000",
  "/v1/keys",
];

/** Gives `[name, call]` pairs. Each is called `calls` times, with the call's number. */
export async function routesOn(books, calls) {
  const call = callerOf(books);
  const made: Record<string, string[]> = { holds: [], transactions: [], keys: [] };
  const make = (kind, body) => async () =>
    made[kind].push((await call("POST", `/v1/${kind}`, body)).id);
  const act =
    (kind, verb, skip = 0) =>
    (n) =>
      call("POST", `/v1/${kind}/${made[kind][skip + n]}/${verb}`, {});
  const post = (path, bodyOf) => [`POST ${path}`, (n) => call("POST", path, bodyOf(n))];
  const account = (n) => ({ code: `liability:new:${n}`, currency: "EUR" });
  const transfers = (length) => Array.from({ length }, () => ({ type: "transfer", entries }));
  const statement = readFileSync(join(books.folder, "statement.xml"));
  const upload = () => call("POST", "/v1/files", statement, {});
  const file = await upload();
  for (let n = 0; n < calls; n += 1) await make("holds", { entries })();

  return [
    ...READS.map((path) => [`GET ${path}`, () => call("GET", path)]),
    post("/v1/accounts", account),
    post("/v1/accounts/freeze", account),
    post("/v1/floor-groups", (n) => ({
      name: `group-${n}`,
      currency: "EUR",
      accounts: [{ code: account(n).code }],
    })),
    post("/v1/groups", () => ({ commands: transfers(100) })),
    post("/v1/bulk", () => ({
      commands: transfers(1000).map((each) => ({ ...each, key: crypto.randomUUID() })),
    })),
    ["POST /v1/transactions", make("transactions", { entries })],
    ["GET /v1/transactions/{id}", (n) => call("GET", `/v1/transactions/${made.transactions[n]}`)],
    ["POST /v1/transactions/{id}/reverse", act("transactions", "reverse")],
    ["POST /v1/holds", make("holds", { entries })],
    ["POST /v1/holds/{id}/post", act("holds", "post")],
    ["POST /v1/holds/{id}/void", act("holds", "void", calls)],
    ["POST /v1/keys", make("keys", { role: "read" })],
    ["POST /v1/keys/{id}/revoke", act("keys", "revoke")],
    ["POST /v1/files (a repeat)", upload],
    ["GET /v1/files/{id}", () => call("GET", `/v1/files/${file.id}`)],
    [
      "POST /webhooks/{source}",
      () => {
        const { body, headers } = stripeRequest();
        return call("POST", "/webhooks/stripe", body, headers);
      },
    ],
  ];
}
