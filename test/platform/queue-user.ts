// Uses the queues until SIGTERM, and must then exit by itself.
import { createLogger } from "../../src/platform/log.ts";
import { openStorage } from "../../src/platform/storage.ts";

const storage = await openStorage(process.env, createLogger());
storage.queues.work("jobs", 2, async () => console.log("ran"));
const timer = setInterval(() => storage.queues.wake("jobs", "key", {}), 20);
process.once("SIGTERM", () => {
  clearInterval(timer);
  void storage.close();
});
