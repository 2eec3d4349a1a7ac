import { z } from "zod";
import { apiUrl, secret, sharedSettings } from "../settings.ts";

export const adyenSettings = z.strictObject({
  provider: z.literal("adyen"),
  ...sharedSettings,
  reference: z.string().default("{merchantReference}"),
  secrets: z.array(secret.regex(/^([0-9a-f]{2})+$/i, "must be an HMAC key, in hex")).min(1),
  /** No default: with automatic capture Adyen sends no CAPTURE, so a wrong guess books wrongly. */
  capture: z.enum(["manual", "automatic"], "must be manual or automatic, as set in Adyen"),
  multiple_captures: z.boolean().default(false),
  basic_auth: z.strictObject({ username: z.string().min(1), password: secret }).optional(),
  /** A report user's key, with which announced reports are downloaded. */
  api_key: secret.optional(),
  api_url: apiUrl.optional(),
});

export type AdyenSettings = z.infer<typeof adyenSettings>;
