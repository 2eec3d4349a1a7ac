import { backfillableSources, backfillOrReport } from "../inbox/backfill/backfill.ts";
import type { Service } from "../service/service.ts";
import type { Duty } from "./duty.ts";

/** One duty for each source, so that a slow provider does not hold up the others. */
export function backfillDuties({ inbox }: Service): Duty[] {
  return backfillableSources(inbox).map((open) => ({
    name: `backfill:${open.source.name}`,
    cron: "*/10 * * * *",
    run: () => backfillOrReport(inbox, open, new Date()),
  }));
}
