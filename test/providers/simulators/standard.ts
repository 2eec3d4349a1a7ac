import { stringify } from "csv-stringify/sync";
import { Webhook } from "standardwebhooks";
import { iso, major, type Payout, type Step } from "../stories.ts";

/** The prefix of the movement's id, and the report's type. */
const STEPS = {
  authorised: ["pay"],
  cancelled: ["pay"],
  declined: ["pay"],
  captured: ["pay", "Sale"],
  returned: ["pay", "Return"],
  refunded: ["ref", "Refund"],
  refund_failed: ["ref", "Refund returned"],
  withdrawn: ["dis", "Chargeback"],
  reinstated: ["dis", "Chargeback"],
};

const MAPPING = {
  amounts: "major",
  fields: { payment_id: "data.payment", fee: "data.fee", live: "environment" },
  events: {
    authorised: { kind: "payment", state: "authorised" },
    cancelled: { kind: "payment", state: "cancelled" },
    declined: { kind: "payment", state: "failed" },
    captured: { kind: "payment", state: "captured" },
    returned: { kind: "payment", state: "failed" },
    refunded: { kind: "refund", state: "captured" },
    refund_failed: { kind: "refund", state: "failed" },
    withdrawn: { kind: "dispute", state: "captured" },
    reinstated: { kind: "dispute", state: "reinstated" },
    paid_out: { kind: "payout", state: "captured" },
  },
  report: {
    columns: {
      id: "Line",
      type: "Type",
      movement_id: "Object",
      payment_id: "Payment",
      payout_id: "Payout",
      currency: "Currency",
      gross: "Gross",
      fee: "Fee",
      time: "Time",
    },
    fields: { "data.customer": "Customer" },
    types: {
      Sale: "payment",
      Return: "payment_failure",
      Refund: "refund",
      "Refund returned": "refund_failure",
      Chargeback: "dispute",
      Payout: "payout",
    },
  },
};

function event(type: string, atMs: number, data) {
  return { type, timestamp: iso(atMs), data: { currency: "eur", ...data } };
}

/** An invented provider that follows Standard Webhooks and has no API. */
export const standard = {
  name: "standard",
  secrets: ["old", "new", "other"].map((word) => `whsec_${btoa(word.repeat(8))}`),
  listsEvents: false,
  settings: (_apiUrl: string, secrets: string[]) => ({
    provider: "standard",
    secrets,
    owner: "liability:wallet:{data.customer}",
    ...MAPPING,
  }),
  events: ({ step, key, user, amount, gross, fee, atMs }: Step) => [
    event(step, atMs, {
      id: `${STEPS[step][0]}_${key}`,
      payment: `pay_${key}`,
      customer: user,
      amount: (gross ?? amount) / 100,
      fee: fee ? fee / 100 : null,
    }),
  ],
  payoutEvents: ({ key, amount, atMs }: Payout) => [
    event("paid_out", atMs, { id: `out_${key}`, amount: major(amount) }),
  ],
  unknownEvent: event("customer_created", 0, { id: "cus_1" }),
  sign(told, secret: string, { test = false } = {}) {
    const body = JSON.stringify({ ...told, environment: test ? "sandbox" : "production" });
    const [id, now] = [`msg_${told.data.id}_${told.type}`, new Date()];
    const headers = {
      "content-type": "application/json",
      "webhook-id": id,
      "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
      "webhook-signature": new Webhook(secret).sign(id, now, body),
    };
    return { headers, body };
  },
  report({ key, steps, amount, atMs }: Payout) {
    const payout = `out_${key}`;
    const lines = steps.map((step) => {
      const [prefix, type] = STEPS[step.step];
      const ids = [
        `${step.key}-${step.step}`,
        type,
        `${prefix}_${step.key}`,
        `pay_${step.key}`,
        payout,
      ];
      return [...ids, "EUR", major(step.gross), major(step.fee), iso(step.atMs), step.user];
    });
    const last = [payout, "Payout", payout, "", payout, "EUR", major(-amount), "", iso(atMs), ""];
    return stringify([[...Object.values(MAPPING.report.columns), "Customer"], ...lines, last]);
  },
  answer: () => undefined,
};
