// Commits rows until it is killed, and prints each one's number once it is committed.
import { createLogger } from "../../src/platform/log.ts";
import { openStorage } from "../../src/platform/storage.ts";

const { db } = await openStorage(process.env, createLogger());
await db.query("create table if not exists written (number serial)");
for (;;) {
  const [{ number }] = await db.query("insert into written default values returning number");
  console.log("committed %d", number);
}
