import { type Logger, pino } from "pino";

export type { Logger };

/** Logs go to standard error, so that a command's standard output holds its result alone. */
export function createLogger(level = process.env.LOG_LEVEL ?? "info"): Logger {
  return pino({ level, base: undefined }, pino.destination({ fd: 2, sync: true }));
}
