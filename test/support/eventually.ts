import { setTimeout as sleep } from "node:timers/promises";

/** Calls `check` until it neither throws nor returns false, and gives what it returned. */
export async function eventually(check, { timeoutMs = 60_000 } = {}) {
  const deadline = Date.now() + timeoutMs;
  for (let pauseMs = 10; ; pauseMs = Math.min(pauseMs * 1.5, 200)) {
    try {
      const result = await check();
      if (result !== false) return result;
      throw new Error(`still false: ${check}`);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await sleep(pauseMs);
  }
}
