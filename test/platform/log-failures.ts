// Logs failures that hold a secret in every way that they are known to.
import { sql } from "drizzle-orm";
import { createLogger } from "../../src/platform/log.ts";
import { openStorage } from "../../src/platform/storage.ts";

const log = createLogger();
const storage = await openStorage(process.env, log);
const secret = "hunter2\n    at hunter2";
const failure = await storage.db.orm.execute(sql`select ${secret}::int`).catch((error) => error);
log.error({ err: failure }, "with a message");
log.error({ err: failure });
log.error(failure);
const cause = new Error("GET https://app:hunter2@example.test/in?token=hunter2 failed");
log.warn({ err: Object.assign(new Error("no", { cause }), { command: ["auth", secret] }) }, "sent");
log.info({ source: { secrets: [secret] }, request: { headers: { authorization: secret } } }, "got");
await storage.close();
