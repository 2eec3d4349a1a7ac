import assert from "node:assert/strict";
import { test } from "node:test";
import { dropExpiredSessions } from "../../src/access/sessions/sessions.ts";
import { fillBooks, MARKUP, startConsole, statementOfOneLine } from "./rig.ts";
import { crawlAll, signIn, visitorOf } from "./visitor.ts";

const rig = await startConsole();
const { url, service } = rig;
const { transaction } = await fillBooks(rig);
const also = ["ch_ada1", "WD-3001", "BANK-7002", transaction, MARKUP].map(
  (id) => `/search?q=${encodeURIComponent(id)}`,
);
const pages = await crawlAll(await signIn(url, rig.key), { each: 12, also });
const forms = pages.flatMap((page) => page.forms).filter(({ action }) => action !== "/sign-out");
const TYPED = { reason: "test", account: "expense:rent", minutes: "60", confirmation: "true" };

/** Every row of every table, but for who is signed in and what the worker notes in passing. */
async function digestOfTables() {
  const tables = await service.db.query(
    `select tablename from pg_tables where schemaname = 'tallyhook'
       and tablename not in ('sessions', 'bank_cursors', 'pages', 'page_deliveries')`,
  );
  const digests = {};
  for (const { tablename } of tables) {
    [digests[tablename]] = await service.db.query(
      `select md5(string_agg(t::text, '' order by t::text)) from tallyhook.${String(tablename)} as t`,
    );
  }
  return digests;
}

test("markup from a payer, a file or metadata is shown, and stays text", () => {
  const screens = pages.filter(({ headers }) => headers.get("content-type").includes("html"));
  const marked = screens.filter(({ html }) => html.includes("<i id=planted"));
  assert.deepEqual(
    marked.map(({ address }) => address),
    [],
  );
  const showing = screens.filter(({ text }) => text.includes("<i id=planted>"));
  const sections = new Set(showing.map(({ address }) => address.split(/[/?]/)[1]));
  for (const section of ["", "search", "breaks", "approvals", "files", "events"]) {
    assert.ok(sections.has(section), `/${section} never showed the markup`);
  }
});

test("every answer allows no script, no frame and no outside asset, and is not cached", () => {
  for (const { address, headers, html } of pages) {
    assert.match(headers.get("content-security-policy"), /^default-src 'none'; style-src 'self'/);
    assert.equal(headers.get("cache-control"), "no-store", address);
    assert.doesNotMatch(html, /<script| style="|pi_secret_1/, address);
  }
});

test("a stranger is sent to sign in from every route, and then back", async () => {
  for (const method of ["GET", "POST"]) {
    for (const path of rig.consoleRoutes(method)) {
      const page = await visitorOf(url).get(path, { method });
      assert.match(page.address, /^\/sign-in/, `${method} ${path}`);
    }
  }
  const visitor = visitorOf(url);
  const form = await visitor.get("/files?cursor=9");
  const refused = await visitor.submit(form, "/sign-in", { key: "thk_wrong" });
  assert.deepEqual([refused.status, /unknown or revoked/.test(refused.text)], [401, true]);
  const before = visitor.cookie;
  assert.equal(
    (await visitor.submit(form, "/sign-in", { key: ` ${rig.key} ` })).address,
    "/files?cursor=9",
  );
  assert.notEqual(visitor.cookie, before);
  assert.ok(!visitor.cookie.includes(rig.key.slice(4)));
});

test("signing in never leads to another site", async () => {
  for (const next of ["//elsewhere.invalid", "/\\elsewhere.invalid", "https://elsewhere.invalid"]) {
    const visitor = visitorOf(url);
    const page = await visitor.submit(await visitor.get("/"), "/sign-in", { key: rig.key, next });
    assert.equal(page.address, "/");
  }
});

test("the cookie is hidden from scripts, and needs TLS if it came by TLS", async () => {
  const cookieOf = async (headers) =>
    (await fetch(`${url}/sign-in`, { headers })).headers.get("set-cookie");
  assert.match(await cookieOf({}), /HttpOnly; SameSite=Lax$/);
  assert.match(await cookieOf({ "x-forwarded-proto": "https" }), /Secure/);
});

test("no form is taken without its token, with another's, or from another site", async () => {
  const [visitor, other] = [await signIn(url, rig.key), await signIn(url, rig.key)];
  const before = await digestOfTables();
  for (const path of [...rig.consoleRoutes("POST"), "/sign-in", "/sign-out"]) {
    const fields = {
      ...TYPED,
      key: rig.key,
      ...forms.find(({ action }) => action === path)?.fields,
    };
    for (const [_csrf, headers] of [
      [""],
      [other.csrf],
      [visitor.csrf, { "sec-fetch-site": "same-site" }],
    ]) {
      const { status, text } = await visitor.post(path, { ...fields, _csrf }, headers);
      assert.deepEqual([path, status, /out of date/.test(text)], [path, 403, true]);
    }
  }
  assert.deepEqual(await digestOfTables(), before);
});

test("a read key sees every screen, is offered no form, and can change nothing", async () => {
  const api = await rig.clientFor("read");
  const reader = await signIn(url, api.key);
  // The feed numbers its events when they are first read, by whichever key.
  await rig.call("GET", "/v1/events");
  const before = await digestOfTables();
  for (const { address, status } of pages) {
    const page = await reader.get(address);
    assert.equal(page.status, status, address);
    assert.deepEqual(
      page.forms.filter(({ action }) => action !== "/sign-out"),
      [],
      address,
    );
  }
  for (const { action, fields } of [
    ...forms,
    ...rig.consoleRoutes("POST").map((action) => ({ action })),
  ]) {
    const { status, text } = await reader.post(action, { ...TYPED, ...fields, _csrf: reader.csrf });
    assert.deepEqual([action, status, /this key has read/.test(text)], [action, 403, true]);
  }
  const routes = rig.routes.filter(({ path }) => path.startsWith("/v1/"));
  assert.ok(routes.length > 40);
  for (const { method, path } of routes) {
    const headers = { authorization: `Bearer ${api.key}` };
    const response = await fetch(url + path.replace(/:\w+/g, "1"), { method, headers });
    await response.arrayBuffer();
    assert.ok(
      method === "GET" ? response.status < 500 : response.status === 403,
      `${method} ${path}`,
    );
  }
  assert.deepEqual(await digestOfTables(), before);
});

test("a write key may not pause a source or purge a payload", async () => {
  const writer = await signIn(url, await rig.keyOf("write"));
  const fields = { source: "stripe", event_id: "evt_ada1", paused: "true", ...TYPED };
  for (const action of ["/events/pause", "/events/purge"]) {
    assert.equal((await writer.post(action, fields)).status, 403);
  }
});

test("another tenant sees none of it, and its forms and calls change none of it", async () => {
  const api = await rig.clientFor("admin", "rival");
  const rival = await signIn(url, api.key);
  const OURS = [
    "planted",
    "ada1",
    "wallet:ada",
    "po_first1",
    "2,500.00",
    "250000",
    "BANK-700",
    "WD-300",
    "RENT-2041",
    "our-report.csv",
    "Kim admin (key",
  ];
  // An answer may repeat what it was asked.
  const leaks = (asked, answer) =>
    OURS.filter((word) => answer.includes(word) && !decodeURIComponent(asked).includes(word));
  for (const { address } of pages) {
    const { html, status, text } = await rival.get(address);
    assert.deepEqual([address, leaks(address, html), status < 500], [address, [], true]);
    if (address.startsWith("/search")) assert.match(text, /Nothing has the id/);
  }

  const ours = () =>
    Promise.all(
      [
        "/v1/breaks?status=all",
        "/v1/balances",
        "/v1/inbox?list=recent",
        "/v1/files",
        "/v1/actions",
        "/v1/closes",
        "/v1/inbox/stripe/events/evt_ada1",
      ].map((path) => rig.call("GET", path)),
    );
  const before = await ours();
  for (const { action, fields } of forms.filter(({ action }) => action !== "/checks")) {
    const { html, status } = await rival.post(action, { ...TYPED, ...fields, _csrf: rival.csrf });
    assert.deepEqual(
      [action, leaks(JSON.stringify(fields).replaceAll("%", ""), html), status < 500],
      [action, [], true],
    );
  }
  const [pending] = (await rig.call("GET", "/v1/actions?status=pending")).body.data;
  for (const { method, path } of rig.routes.filter(({ path }) => /^\/v1\/(?!checks)/.test(path))) {
    for (const id of path.includes(":id") ? ["1", "2", transaction, pending.id] : [""]) {
      const filled = path
        .replace(":id", id)
        .replace(":source", "stripe")
        .replace(":event_id", "evt_ada1");
      const headers = {
        authorization: `Bearer ${api.key}`,
        "idempotency-key": crypto.randomUUID(),
        "content-type": "application/json",
      };
      const body = method === "GET" ? undefined : JSON.stringify({ reason: "test" });
      const answer = await (await fetch(url + filled, { method, headers, body })).text();
      assert.deepEqual([filled, leaks(filled, answer)], [filled, []]);
    }
  }
  assert.deepEqual(await ours(), before);
  assert.ok(
    (await rig.call("GET", "/v1/overview")).body.sources.every(({ state }) => state !== "paused"),
  );
  const { troubles, days, sources } = (await api.call("GET", "/v1/overview")).body;
  assert.deepEqual([troubles, sources.map(({ source }) => source)], [[], ["theirs"]]);
  assert.ok(days.every(({ transactions, drifting }) => transactions + drifting === 0));
});

test("an upload is confirmed only by the session that sent it", async () => {
  const [sender, other] = [await signIn(url, rig.key), await signIn(url, rig.key)];
  const preview = await sender.post("/files/preview", {
    file: new File([statementOfOneLine()], "a.xml"),
  });
  const { upload } = preview.forms.find(({ action }) => action === "/files/import").fields;
  assert.match((await other.post("/files/import", { upload })).text, /no longer kept/);
});

test("signing out, revoking the key and twelve hours each end a session", async () => {
  const isIn = async (visitor) => (await visitor.get("/")).address === "/";
  const leaver = await signIn(url, rig.key);
  const { cookie } = leaver;
  await leaver.post("/sign-out");
  assert.equal(await isIn(Object.assign(leaver, { cookie })), false);

  const { id, secret } = (await rig.call("POST", "/v1/keys", { role: "read" })).body;
  const [revoked, idle] = [await signIn(url, secret), await signIn(url, rig.key)];
  await rig.call("POST", `/v1/keys/${id}/revoke`);
  assert.deepEqual([await isIn(revoked), await isIn(idle)], [false, true]);

  await service.db.query("update tallyhook.sessions set expires_at = expires_at - interval '12 h'");
  assert.equal(await isIn(idle), false);
  await dropExpiredSessions(service.db);
  assert.deepEqual(await service.db.query("select from tallyhook.uploads"), []);
});
