// What a release's dump is first sent, and what the test sends to it again.
import { join } from "node:path";
import { paymentToAda } from "../inbox/stripe-source.ts";

export const RELEASES = join(import.meta.dirname, "../../fixtures/releases");
export const DATABASE = "tallyhook";

export const firstPayment = () => paymentToAda("first", 12_000);

export const fromAda = (amount, to = "revenue:fees") => ({
  entries: [
    { account: "liability:wallet:ada", currency: "EUR", direction: "debit", amount },
    { account: to, currency: "EUR", direction: "credit", amount },
  ],
});

export const KEYED = { tenant: "default", actor: "fixture", key: "fee-1" };
export const FEE = { type: "transfer", ...fromAda("250"), metadata: { payer: "Zoë" } };
