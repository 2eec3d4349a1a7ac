import type { Service } from "../service/service.ts";
import type { Duty } from "./duty.ts";

export function ledgerDuties({ ledger, log }: Service): Duty[] {
  const duty = (name: string, cron: string, work: () => Promise<number>): Duty => ({
    name,
    cron,
    async run() {
      const count = await work();
      if (count > 0) log.info({ duty: name, count }, "ledger upkeep");
    },
  });
  return [
    duty("expire-holds", "* * * * *", ledger.expireHolds),
    duty("rebalance-pools", "* * * * *", ledger.rebalancePools),
    duty("purge-responses", "*/10 * * * *", ledger.purgeResponses),
  ];
}
