import { z } from "zod";
import { delivery, identifier, ignored, parseJson, shaped, unixTime, valueAt } from "../payload.ts";
import type { Provider, Reading, WebhookRequest } from "../provider.ts";
import { requireFresh, requireHeader, requireHmac } from "../signatures.ts";
import { correlationOf, stripeApi } from "./api.ts";
import { listedRow } from "./balance.ts";
import { EVENT_READERS } from "./events.ts";
import { readStripeReport } from "./report.ts";
import type { StripeSettings } from "./settings.ts";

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
      const event = parseJson(request.body);
      const object = valueAt(event, "data", "object");
      return [delivery(valueAt(event, "id"), request.body, correlationOf(object))];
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
