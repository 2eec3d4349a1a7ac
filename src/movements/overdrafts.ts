import type { Finding } from "../breaks/finding.ts";
import type { FloorCrossing } from "../ledger/bookings.ts";
import { formatMoney } from "../money/amounts.ts";

/** What happened outside is booked even if it overdraws an account, and then somebody is told. */
export function overdraftOf({ tenant, account, currency, shortMinor }: FloorCrossing): Finding {
  return {
    tenant,
    kind: "overdrawn",
    subject: `${account} ${currency}`,
    severity: "notice",
    summary: `${account} is ${formatMoney(shortMinor, currency)} below its floor.`,
    amountMinor: shortMinor,
    currency,
    evidence: { account },
  };
}
