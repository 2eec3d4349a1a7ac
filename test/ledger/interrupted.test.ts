import assert from "node:assert/strict";
import { test } from "node:test";
import pg from "pg";
import { switchOutbox } from "../../src/ledger/outbox.ts";
import { needsPostgres, testDatabase } from "../support/postgres.ts";
import { BANK, move, openBooks } from "./books.ts";

const { db, url } = await testDatabase();
const A = "liability:a";

test("a rollback at any point of a posting leaves nothing of it", needsPostgres, async (t) => {
  const { ledger, tenant, available, transfer } = await openBooks(db, { [A]: 0 });
  await switchOutbox(db, true);
  const client = new pg.Client(url);
  await client.connect();
  t.after(() => client.end());
  const query = client.query.bind(client);
  let statementsLeft = 0;
  t.mock.method(client, "query", async (statement) => {
    if (statementsLeft-- === 0) await query("rollback");
    return query(statement);
  });

  const command = { type: "transfer" as const, entries: move(BANK, A, 5) };
  const interruptions: unknown[] = [];
  do {
    statementsLeft = interruptions.length;
    await query("begin");
    const write = ledger.writeIn(client, { tenant, key: "k" }, command);
    interruptions.push(await write.catch(({ code }) => code));
    await query("rollback");
    assert.equal(await available(A), "0");
    assert.deepEqual(await db.query("table tallyhook.ledger_outbox"), []);
  } while (statementsLeft < 0);
  assert.ok(interruptions.includes("25P01"));

  const { id } = await transfer(BANK, A, 5);
  assert.deepEqual(await db.query("select id from tallyhook.ledger_outbox"), [{ id }]);
});
