// node delay-proxy.mjs PORT TARGET_PORT MS: a loopback proxy that adds MS to each round trip, by
// holding back what clients send. Timers count whole milliseconds, so a thread does the waiting.
import { connect, createServer } from "node:net";
import { isMainThread, parentPort, Worker } from "node:worker_threads";

const nowMs = () => Number(process.hrtime.bigint()) / 1e6;

if (isMainThread) {
  const [port, targetPort, delayMs] = process.argv.slice(2).map(Number);
  const held = [];
  const clock = new Worker(new URL(import.meta.url)).on("message", () => held.shift()());
  createServer({ noDelay: true }, (client) => {
    const target = connect({ port: targetPort, host: "127.0.0.1", noDelay: true });
    target.on("error", () => client.destroy()).pipe(client);
    client.on("error", () => {}).on("close", () => target.destroy());
    client.on("data", (chunk) => {
      held.push(() => target.write(chunk));
      clock.postMessage(nowMs() + delayMs);
    });
  }).listen(port, "127.0.0.1");
} else {
  const never = new Int32Array(new SharedArrayBuffer(4));
  parentPort.on("message", (dueMs) => {
    Atomics.wait(never, 0, 0, dueMs - nowMs());
    parentPort.postMessage(null);
  });
}
