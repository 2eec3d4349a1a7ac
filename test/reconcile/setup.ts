import { generateKeyPairSync } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createLogger } from "../../src/platform/log.ts";
import { configSchema } from "../../src/service/config.ts";
import { scratchFolder } from "../support/servers.ts";

/** Settings that page one mock, and keep their anchors to themselves. */
export function settingsFor(pager, more = {}) {
  return { paging: [pager.settings()], anchors: anchorsApart(), ...more };
}

export function anchorsApart() {
  const folder = scratchFolder();
  const { privateKey } = generateKeyPairSync("ed25519");
  writeFileSync(join(folder, "key.pem"), privateKey.export({ type: "pkcs8", format: "pem" }));
  return {
    signer: { type: "file", path: join(folder, "key.pem") },
    store: { type: "folder", path: join(folder, "anchors") },
  };
}

export function contextFor(db, settings, replica) {
  return { db, replica, log: createLogger("silent"), config: configSchema.parse(settings) };
}

/** The checks that are not clean, as `{ name: outcome }`. */
export function troubled({ checks }) {
  const unclean = checks.filter(({ outcome }) => outcome !== "clean");
  return Object.fromEntries(unclean.map(({ name, outcome }) => [name, outcome]));
}
