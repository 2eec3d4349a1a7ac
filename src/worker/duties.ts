import type { Service } from "../service/service.ts";
import type { Duty } from "./duty.ts";
import { backfillDuties } from "./backfill-duties.ts";
import { consoleDuties } from "./console-duties.ts";
import { inboxDuties } from "./inbox-duties.ts";
import { ledgerDuties } from "./ledger-duties.ts";
import { matchingDuties } from "./matching-duties.ts";
import { pickupDuties } from "./pickup-duties.ts";
import { reconcileDuties } from "./reconcile-duties.ts";
import { streamDuties } from "./stream-duties.ts";

const AREAS = [
  backfillDuties,
  consoleDuties,
  inboxDuties,
  ledgerDuties,
  matchingDuties,
  pickupDuties,
  reconcileDuties,
  streamDuties,
];

export function dutiesOf(service: Service): Duty[] {
  return AREAS.flatMap((duties) => duties(service));
}
