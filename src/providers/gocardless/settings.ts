import { z } from "zod";
import { apiUrl, secret, secrets, sharedSettings } from "../settings.ts";

export const gocardlessSettings = z.strictObject({
  provider: z.literal("gocardless"),
  ...sharedSettings,
  secrets,
  /** An access token. It is required because events carry no amounts. */
  api_key: secret,
  api_url: apiUrl.optional(),
});

export type GocardlessSettings = z.infer<typeof gocardlessSettings>;
