import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { z } from "zod";
import { Refusal } from "../platform/refusal.ts";
import type { Provider, ProviderModule } from "./provider.ts";
import { secret, sharedSettings } from "./settings.ts";

export const moduleSettings = z.strictObject({
  provider: z.literal("module"),
  ...sharedSettings,
  /** A JavaScript file, relative to the working directory. */
  module: z.string().min(1),
  secrets: z.array(secret).default([]),
  options: z.record(z.string(), z.unknown()).default({}),
});

/** Loads a user's own provider. */
export async function openModule(
  source: z.infer<typeof moduleSettings> & { name: string },
): Promise<Provider> {
  const { name, mode, secrets, options } = source;
  const field = `sources.${name}.module`;
  const refuse = (why: string) =>
    new Refusal("bad_config", `${field}: ${source.module} ${why}`, { field });
  const loaded: { default?: ProviderModule } = await import(
    pathToFileURL(resolve(source.module)).href
  ).catch((error: Error) => {
    throw refuse(`cannot be loaded: ${error.message}`);
  });
  if (typeof loaded.default !== "function") throw refuse("must export a function as its default");
  const provider: Provider | undefined = await loaded.default({ name, mode, secrets, options });
  if (typeof provider?.receive === "function" && typeof provider.read === "function")
    return provider;
  throw refuse("must return an object with the functions receive and read");
}
