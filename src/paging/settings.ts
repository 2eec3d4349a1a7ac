import { z } from "zod";
import { parseAmount } from "../money/amounts.ts";
import { Refusal } from "../platform/refusal.ts";
import { signingSecret } from "../platform/standard-webhooks.ts";

export const httpUrl = z.url({ protocol: /^https?$/ });

/** Major units by currency, such as `{ EUR: "100.00" }`, read as minor units. */
export const amountsByCurrency = z
  .record(z.string(), z.coerce.string())
  .transform((texts, context) => {
    const amountsMinor: Record<string, bigint> = {};
    for (const [currency, text] of Object.entries(texts)) {
      try {
        amountsMinor[currency] = parseAmount(text, currency);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        context.addIssue({ code: "custom", message: error.message, path: [currency] });
      }
    }
    return amountsMinor;
  });

const routing = {
  kinds: z.array(z.string()).min(1).optional(),
  severities: z
    .array(z.enum(["page", "notice"]))
    .min(1)
    .default(["page"]),
  min_amount: amountsByCurrency.optional(),
};

const pagerSettings = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("pagerduty"),
    key: z.string().min(1),
    url: httpUrl.default("https://events.pagerduty.com/v2/enqueue"),
    ...routing,
  }),
  z.strictObject({ type: z.literal("alertmanager"), url: httpUrl, ...routing }),
  z.strictObject({ type: z.literal("slack"), url: httpUrl, ...routing }),
  z.strictObject({
    type: z.literal("webhook"),
    url: httpUrl,
    secret: signingSecret,
    ...routing,
  }),
]);

export const pagingSettings = z.array(pagerSettings).default([]);

export type PagerSettings = z.output<typeof pagerSettings>;
