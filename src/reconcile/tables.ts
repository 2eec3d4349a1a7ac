import { bigint, boolean, index, integer, json, text } from "drizzle-orm/pg-core";
import { instant, tallyhook } from "../platform/schema.ts";

export type Outcome = "clean" | "drift" | "could_not_check";

/** Where each periodic duty stands. */
export const duties = tallyhook.table("duties", {
  name: text().primaryKey(),
  cron: text().notNull(),
  /** When the period that was last claimed ends. */
  dueAt: instant().notNull(),
  /** Set, and renewed, while a scheduler runs the duty. */
  leasedUntil: instant(),
  /** In a row. */
  failures: integer().notNull().default(0),
});

export const checkRuns = tallyhook.table(
  "check_runs",
  {
    id: bigint({ mode: "bigint" }).primaryKey().generatedAlwaysAsIdentity(),
    startedAt: instant().notNull(),
    finishedAt: instant().notNull().defaultNow(),
    fullPass: boolean().notNull(),
    onReplica: boolean().notNull(),
    outcome: text().$type<Outcome>().notNull(),
    transactions: bigint({ mode: "number" }).notNull(),
    checks: json().$type<{ name: string; outcome: Outcome; findings: number }[]>().notNull(),
  },
  (table) => [index("check_runs_started").on(table.startedAt)],
);
