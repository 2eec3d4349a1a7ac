import { z } from "zod";
import { apiUrl, secret, sharedSettings } from "../settings.ts";

export const paypalSettings = z
  .strictObject({
    provider: z.literal("paypal"),
    ...sharedSettings,
    reference: z.string().default("{custom_id}"),
    /** PayPal shares no secret. It signs the id of the webhook that it delivers to. */
    webhook_ids: z.array(secret).min(1),
    client_id: secret.optional(),
    client_secret: secret.optional(),
    api_url: apiUrl.optional(),
  })
  .refine(({ client_id, client_secret }) => !client_id === !client_secret, {
    path: ["client_secret"],
    message: "client_id and client_secret go together",
  });

export type PaypalSettings = z.infer<typeof paypalSettings>;
