import { pageOf, status } from "../mock-api.ts";
import { clock, DAY_MS, type Payout, type Step } from "../stories.ts";
import {
  signStripe,
  stripeCharge,
  stripeDispute,
  stripeEvent,
  stripeIntent,
  stripePayout,
  stripeRefund,
  stripeReport,
} from "../stripe-builders.ts";

const CATEGORIES = {
  captured: ["charge", "ch"],
  returned: ["charge_failure", "ch"],
  refunded: ["refund", "re"],
  refund_failed: ["refund_failure", "re"],
  withdrawn: ["dispute", "dp"],
  reinstated: ["dispute_reversal", "dp"],
};

function event(key: string, atMs: number, type: string, object) {
  return stripeEvent(type, object, { id: `evt_${key}_${type}`, created: atMs / 1000 });
}

function objectsOf({ step, key, user, amount, refund, atMs }: Step) {
  // A refund fails, and a dispute is won, a day after it was made.
  const created = (atMs - (["refund_failed", "reinstated"].includes(step) ? DAY_MS : 0)) / 1000;
  const metadata = { user_id: user };
  const charge = (fields = {}) => stripeCharge(key, amount, { metadata, ...fields });
  const intent = (fields = {}) => stripeIntent(key, amount, { metadata, ...fields });
  const refunded = (fields = {}) => stripeRefund(`re_${key}`, key, refund, { created, ...fields });
  const dispute = stripeDispute(`dp_${key}`, key, amount, { created });
  const unpaid = { amount_received: 0 };
  return {
    authorised: {
      "charge.succeeded": charge({ captured: false }),
      "payment_intent.amount_capturable_updated": intent({ ...unpaid, amount_capturable: amount }),
    },
    captured: { "charge.captured": charge(), "payment_intent.succeeded": intent() },
    cancelled: { "payment_intent.canceled": intent(unpaid) },
    declined: {
      "charge.failed": charge({ captured: false, status: "failed" }),
      "payment_intent.payment_failed": intent(unpaid),
    },
    returned: { "charge.failed": charge({ status: "failed" }) },
    refunded: {
      "refund.created": refunded(),
      "charge.refunded": charge({ amount_refunded: refund }),
    },
    refund_failed: { "refund.failed": refunded({ status: "failed" }) },
    withdrawn: { "charge.dispute.funds_withdrawn": dispute },
    reinstated: { "charge.dispute.funds_reinstated": dispute },
  }[step];
}

function balanceTransaction(step: Step) {
  return {
    id: `txn_${step.key}_${step.step}`,
    object: "balance_transaction",
    amount: step.gross,
    fee: step.fee,
    currency: "eur",
    created: step.atMs / 1000,
    reporting_category: CATEGORIES[step.step][0],
    source: Object.values(objectsOf(step))[0],
  };
}

export const stripe = {
  name: "stripe",
  secrets: ["whsec_old", "whsec_new", "whsec_other"],
  listsEvents: true,
  settings: (api_url: string, secrets: string[]) => ({
    provider: "stripe",
    secrets,
    owner: "liability:wallet:{metadata.user_id}",
    api_key: "rk_live_example",
    api_url,
  }),
  events: (step: Step) =>
    Object.entries(objectsOf(step)).map(([type, object]) =>
      event(step.key, step.atMs, type, object),
    ),
  payoutEvents: ({ key, amount, atMs }: Payout) =>
    ["payout.created", "payout.paid", "payout.reconciliation_completed"].map((type) =>
      event(key, atMs, type, stripePayout(`po_${key}`, amount)),
    ),
  unknownEvent: stripeEvent("customer.created", { id: "cus_1" }),
  sign: (told, secret: string, { test = false } = {}) =>
    signStripe({ ...told, livemode: !test }, secret),
  report: ({ key, steps }: Payout) =>
    stripeReport(
      steps.map((step) => ({
        id: `txn_${step.key}_${step.step}`,
        category: CATEGORIES[step.step][0],
        source: `${CATEGORIES[step.step][1]}_${step.key}`,
        gross: step.gross,
        fee: step.fee,
        payout: `po_${key}`,
        created: clock(step.atMs),
        more: { charge_id: `ch_${step.key}`, "payment_metadata[user_id]": step.user },
      })),
    ),
  answer({ events, payouts }, { pathname, searchParams: query }: URL, headers) {
    if (headers.authorization !== "Bearer rk_live_example") return status(401);
    const carried = payouts
      .filter(({ key }) => [null, `po_${key}`].includes(query.get("payout")))
      .flatMap(({ steps }) => steps.map(balanceTransaction));
    const entries = { "/v1/events": events, "/v1/balance_transactions": carried }[pathname]
      .filter(({ created }) => created >= Number(query.get("created[gte]")))
      .toReversed();
    const after = entries.findIndex(({ id }) => id === query.get("starting_after"));
    const { data, next } = pageOf(entries, after + 1);
    return { data, has_more: next !== undefined };
  },
};
