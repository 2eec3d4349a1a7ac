import { z } from "zod";
import type { Provider } from "./provider.ts";
import { stripeSettings } from "./stripe/settings.ts";
import { stripe } from "./stripe/stripe.ts";

export const providerSettings = z.discriminatedUnion("provider", [stripeSettings]);

export type ProviderSource = z.infer<typeof providerSettings> & { name: string };

export async function openProvider(source: ProviderSource): Promise<Provider> {
  return stripe(source);
}
