import { z } from "zod";
import { Refusal } from "../platform/refusal.ts";
import { parseAmount } from "./amounts.ts";

/** Major units by currency, such as `{ EUR: "100.00" }`. Each is checked, and stays text. */
export const amountsByCurrency = z
  .record(z.string(), z.coerce.string())
  .superRefine((texts, context) => {
    for (const [currency, text] of Object.entries(texts)) {
      const refuse = (message: string) =>
        context.addIssue({ code: "custom", path: [currency], message });
      try {
        if (parseAmount(text, currency) < 0n) refuse("must not be negative");
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        refuse(error.message);
      }
    }
  });

/** The same, read as minor units. */
export const minorByCurrency = amountsByCurrency.transform((texts): Record<string, bigint> =>
  Object.fromEntries(
    Object.entries(texts).map(([currency, text]) => [currency, parseAmount(text, currency)]),
  ),
);
