import {
  signStripe,
  STRIPE_SECRET,
  stripeCharge,
  stripeEvent,
} from "../providers/stripe-builders.ts";

export const IBAN = "DE02120300000000202051";
export const CLEARING = "asset:clearing:stripe EUR";
export const ADA = "liability:wallet:ada EUR";

export function stripeConfig(settings = {}) {
  const owner = "liability:wallet:{metadata.user_id}";
  return {
    sources: {
      stripe: { provider: "stripe", secrets: [STRIPE_SECRET], owner, bank: "main", ...settings },
      main: { provider: "bank", account: IBAN },
    },
  };
}

/** A signed `charge.succeeded` that pays ada. */
export function paymentToAda(key, amount, charge = {}, envelope = {}) {
  const object = stripeCharge(key, amount, { metadata: { user_id: "ada" }, ...charge });
  return signStripe(stripeEvent("charge.succeeded", object, { id: `evt_${key}`, ...envelope }));
}
