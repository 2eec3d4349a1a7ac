import { text } from "drizzle-orm/pg-core";
import { instant, tallyhook } from "../../platform/schema.ts";

export const backfillCursors = tallyhook.table("backfill_cursors", {
  source: text().primaryKey(),
  /** Everything that the provider listed up to this time is in the inbox. */
  through: instant().notNull(),
});
