import { z } from "zod";
import type { Claim, Fact } from "../../movements/facts.ts";
import { identifier, isoTime, knownIds, shaped } from "../payload.ts";
import { factsAbout, type Subject } from "../rows.ts";

/** Each type of resource whose events move money, with the name of the link to it. */
export const LINK_NAMES = new Map([
  ["payments", "payment"],
  ["refunds", "refund"],
  ["payouts", "payout"],
]);

export const eventSchema = z.object({
  id: identifier,
  created_at: isoTime,
  resource_type: identifier,
  action: identifier,
});

type GocardlessEvent = z.infer<typeof eventSchema>;

// All of GoCardless's currencies have two decimals, as in ISO 4217.
const currency = z.enum(["AUD", "CAD", "DKK", "EUR", "GBP", "NZD", "SEK", "USD"]);

export const resourceSchema = z.object({
  id: identifier,
  amount: z.int(),
  currency,
  created_at: isoTime,
  reference: z.string().nullish(),
  arrival_date: z.iso.date().nullish(),
  links: z.object({ payment: identifier.nullish() }).optional(),
});

type State = "authorised" | "captured" | "cancelled" | "failed" | "withdrawn" | "reinstated";

/** Actions that only tie money to a payout are left out: its items tell the same, with the fees. */
const STATES = new Map<string, State>([
  ["payments.created", "authorised"],
  ["payments.submitted", "authorised"],
  ["payments.resubmission_requested", "authorised"],
  ["payments.confirmed", "captured"],
  ["payments.cancelled", "cancelled"],
  ["payments.customer_approval_denied", "cancelled"],
  ["payments.failed", "failed"],
  ["payments.charged_back", "withdrawn"],
  ["payments.chargeback_cancelled", "reinstated"],
  ["refunds.created", "authorised"],
  ["refunds.paid", "captured"],
  ["refunds.failed", "failed"],
  ["refunds.bounced", "failed"],
  ["refunds.cancelled", "failed"],
  ["refunds.funds_returned", "failed"],
  ["payouts.paid", "captured"],
  ["payouts.bounced", "failed"],
]);

export function movesMoney(event: Pick<GocardlessEvent, "resource_type" | "action">): boolean {
  return STATES.has(`${event.resource_type}.${event.action}`);
}

/** A chargeback has no id of its own. */
export function chargeback(paymentId: string, part: string): Subject {
  return { kind: "dispute", ids: [`${paymentId}:chargeback`], part, paymentIds: [paymentId] };
}

/**
 * The event says what happened and the resource says how much. The resource's own status is passed
 * over, because it was read later than the event.
 */
export function eventFacts(event: GocardlessEvent, object: unknown): Fact[] {
  const state = STATES.get(`${event.resource_type}.${event.action}`)!;
  const resource = shaped(resourceSchema, object, "resource");
  const money = { amountMinor: BigInt(resource.amount), currency: resource.currency };
  const tell = (subject: Subject, ...claims: Claim[]) =>
    factsAbout(subject, { at: event.created_at, authority: "event", object }, claims);
  if (state === "withdrawn" || state === "reinstated") {
    const amountMinor = state === "withdrawn" ? money.amountMinor : -money.amountMinor;
    return tell(chargeback(resource.id, state), { type: "captured", ...money, amountMinor });
  }
  const claims: Claim[] = [{ type: state === "captured" ? state : "authorised", ...money }];
  if (state === "cancelled") claims.push({ type: state });
  // A failed payment can be collected again under the same id.
  if (state === "failed")
    claims.push({ type: state, retryable: event.resource_type === "payments" });
  const ids = [resource.id];
  if (event.resource_type === "payments") return tell({ kind: "payment", ids }, ...claims);
  if (event.resource_type === "refunds") {
    return tell({ kind: "refund", ids, paymentIds: knownIds(resource.links?.payment) }, ...claims);
  }
  return tell({ kind: "payout", ids }, ...claims, {
    type: "expected",
    arrivalDate: resource.arrival_date ?? undefined,
    bankReferences: knownIds(resource.reference),
  });
}
