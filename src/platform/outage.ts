import { LostRace, sqlState } from "./database.ts";

// Connection, read-only standby, rollback, resources, lock, operator action, system error.
const OUTAGE_STATES = /^(08|25006|40|53|55P03|57|58)/;
const OUTAGE_MESSAGES = /connection terminated|connection error|timeout|not queryable/i;

/** Whether the same work may well succeed later, because the database was away or busy. */
export function isOutage(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  const state = sqlState(error);
  if (state !== undefined) return OUTAGE_STATES.test(state);
  if (error instanceof LostRace || error instanceof AggregateError || "syscall" in error)
    return true;
  return (error.name === "Error" && OUTAGE_MESSAGES.test(error.message)) || isOutage(error.cause);
}
