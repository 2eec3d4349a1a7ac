import { validate } from "node-cron";
import { z } from "zod";

const common = {
  cron: z.string().refine(validate, "must be a cron expression").default("*/5 * * * *"),
  /** Which names to take, with `*` and `?`. Letter case does not count. */
  pattern: z.string().min(1).default("*"),
};

/** How long a file must stay unchanged before it counts as completely written. */
const quiet_seconds = z.number().min(0).max(600).default(20);

/** Where a source's files are fetched from, on a schedule. */
export const pickupSettings = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("folder"), path: z.string().min(1), quiet_seconds, ...common }),
  z
    .strictObject({
      type: z.literal("sftp"),
      host: z.string().min(1),
      port: z.int().min(1).max(65_535).default(22),
      username: z.string().min(1),
      password: z.string().optional(),
      private_key: z.string().optional(),
      passphrase: z.string().optional(),
      /** The server's key. Several are accepted while the bank changes it. */
      host_keys: z
        .array(z.string().regex(/^SHA256:[\w+/]{43}=?$/, "must be a fingerprint, SHA256:..."))
        .min(1),
      path: z.string().min(1).default("."),
      quiet_seconds,
      ...common,
    })
    .refine((sftp) => sftp.password ?? sftp.private_key, "needs a password or a private_key"),
  z
    .strictObject({
      type: z.literal("s3"),
      bucket: z.string().min(1),
      prefix: z.string().default(""),
      region: z.string().optional(),
      /** For a store other than Amazon's. */
      endpoint: z.url().optional(),
      access_key_id: z.string().optional(),
      secret_access_key: z.string().optional(),
      ...common,
    })
    .refine((s3) => !s3.access_key_id === !s3.secret_access_key, {
      error: "needs both access_key_id and secret_access_key, or neither",
    }),
]);

export type PickupSettings = z.infer<typeof pickupSettings>;
