import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { createKey } from "../../src/access/keys.ts";

export const entries = (debit, credit, amount) => [
  { account: debit, currency: "EUR", direction: "debit", amount },
  { account: credit, currency: "EUR", direction: "credit", amount },
];

/** A client with a new key. A string or buffer is sent as it is; a null header is left out. */
export async function clientFor({ service, url }, tenant, role = "admin") {
  const key = await createKey(service.db, { tenant, role });

  async function call(method, path, body, headers = {}) {
    const all = {
      authorization: `Bearer ${key.secret}`,
      "idempotency-key": randomUUID(),
      ...(body !== undefined && { "content-type": "application/json" }),
      ...headers,
    };
    const isRaw = body === undefined || typeof body === "string" || Buffer.isBuffer(body);
    const response = await fetch(url + path, {
      method,
      headers: Object.entries(all).filter(([, value]) => value !== null),
      body: isRaw ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = response.headers.get("content-type")?.includes("json");
    const { status } = response;
    return { status, headers: response.headers, text, body: isJson && JSON.parse(text) };
  }

  async function succeed(method, path, body) {
    const response = await call(method, path, body);
    assert.ok(response.status < 300, response.text);
    return response.body;
  }
  const post = (path, body = {}) => succeed("POST", path, body);
  const get = (path) => succeed("GET", path);

  return {
    key,
    call,
    post,
    get,
    async open(...codes) {
      for (const code of codes) await post("/v1/accounts", { code, currency: "EUR" });
    },
    /** "posted/available" */
    async balance(account) {
      const [{ posted, available }] = (await get(`/v1/balances?account=${account}`)).data;
      return `${posted}/${available}`;
    },
  };
}

export function assertProblem({ status, headers, body }, expected) {
  assert.match(headers.get("content-type"), /^application\/problem\+json/);
  assert.equal(body.status, status);
  assert.ok(body.title && body.detail);
  const { code, field } = body;
  assert.deepEqual({ status, code, field }, { field: undefined, ...expected });
}
