import { schedule } from "node-cron";
import { createWatch, type WatchContext } from "./anchor-watch.ts";

// Every tick is only a wake-up, so one that is dropped, or a round that fails, costs a minute.
const EVERY_MINUTE = "* * * * *";
const FIRST_ROUND_WAIT_MS = 60_000;

/** Writes an anchor at once, and then as each hour of UTC begins. */
export function startVerifier(service: WatchContext) {
  const watch = createWatch(service);
  let round: Promise<void> | undefined;
  const wake = () => (round ??= watch(new Date()).finally(() => (round = undefined)));
  const task = schedule(EVERY_MINUTE, () => void wake(), {
    timezone: "UTC",
    suppressMissedWarning: true,
  });
  return {
    /** Settles when the first round is over, or sooner if history is long. It never rejects. */
    firstRound: Promise.race([
      wake(),
      new Promise((resolve) => setTimeout(resolve, FIRST_ROUND_WAIT_MS).unref()),
    ]),
    /** Lets a running round finish. */
    async stop(): Promise<void> {
      await task.destroy();
      await round;
    },
  };
}
