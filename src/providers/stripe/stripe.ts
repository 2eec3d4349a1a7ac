import { z } from "zod";
import { delivery, identifier, ignored, parseJson, shaped, unixTime, valueAt } from "../payload.ts";
import type { Delivery, Provider, Reading, WebhookRequest } from "../provider.ts";
import { requireFresh, requireHeader, requireHmac } from "../signatures.ts";
import { correlationOf, stripeApi } from "./api.ts";
import { listedRow } from "./balance.ts";
import { EVENT_READERS } from "./events.ts";
import { readStripeReport } from "./report.ts";
import type { StripeSettings } from "./settings.ts";

const LEADING_ID = /^\{\s*"id": ?"(\w{1,255})"/;
const INTENT_ID = /"(pi_\w{1,250})"/;

const envelope = z.object({
  id: identifier,
  type: identifier,
  livemode: z.boolean(),
  account: z.string().nullish(),
  api_version: z.string().nullish(),
});

export function stripe(settings: StripeSettings): Provider {
  return {
    receive(request) {
      verify(request, settings.secrets);
      return [deliveryOf(request.body)];
    },
    read: (body) => read(parseJson(body), settings),
    historyDays: 30,
    readReport: (file) => readStripeReport(file, settings),
    ...(settings.api_key && stripeApi(settings, settings.api_key)),
  };
}

function verify(request: WebhookRequest, secrets: string[]): void {
  let time = "";
  const signatures: Buffer[] = [];
  for (const field of requireHeader(request, "Stripe-Signature").split(",")) {
    if (field.startsWith("t=")) time = field.slice(2);
    if (field.startsWith("v1=")) signatures.push(Buffer.from(field.slice(3), "hex"));
  }
  requireHmac(secrets, [`${time}.`, request.body], signatures);
  requireFresh(time, request.nowMs);
}

/**
 * Stripe writes an event's id first, and the intent only chooses a lane, so a payment's event need
 * not be parsed before it is read.
 */
function deliveryOf(body: Buffer): Delivery {
  const text = body.toString("latin1");
  const eventId = LEADING_ID.exec(text)?.[1];
  const intentId = INTENT_ID.exec(text)?.[1];
  if (eventId && intentId) return { eventId, body, correlation: intentId };
  const event = parseJson(body);
  return delivery(valueAt(event, "id"), body, correlationOf(valueAt(event, "data", "object")));
}

function read(json: unknown, settings: StripeSettings): Reading {
  if (valueAt(json, "object") === "balance_transaction") {
    return { outcome: "understood", facts: [], rows: [listedRow(json)] };
  }
  const { type, livemode, account, api_version } = shaped(envelope, json, "event");
  const mode = livemode ? "live" : "test";
  if (mode !== settings.mode) return { outcome: "wrong_mode", mode };
  if ((account ?? undefined) !== settings.connected_account) {
    return ignored(`it is from ${account ?? "the platform"}, which is not connected_account`);
  }
  const reader = EVENT_READERS.get(type);
  if (reader === undefined) return ignored(`${type} moves no money`);
  const object = valueAt(json, "data", "object");
  const at = shaped(unixTime, valueAt(json, "created"), "event.created");
  const facts = reader({ type, at, apiVersion: api_version, object });
  if (facts.length === 0) return ignored(`this ${type} moves no money`);
  const itemised = type === "payout.reconciliation_completed" && settings.api_key !== undefined;
  return { outcome: "understood", facts, fetch: itemised ? facts[0]?.ids : undefined };
}
