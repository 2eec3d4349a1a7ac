import { pickUp } from "../inbox/pickup/pickup.ts";
import type { Service } from "../service/service.ts";
import type { Duty } from "./duty.ts";

/** One duty for each source that has a `pickup`, so that a slow server holds up no other. */
export function pickupDuties(service: Service): Duty[] {
  const { banks, providers } = service.config;
  return [...banks, ...providers].flatMap(({ name, tenant, pickup }) => {
    if (pickup === undefined) return [];
    const run = () => pickUp(service, { name, tenant, pickup });
    return [{ name: `pickup:${name}`, cron: pickup.cron, run }];
  });
}
