import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { z } from "zod";
import { readConfigFile } from "../../src/platform/config-file.ts";
import { loadConfig } from "../../src/service/config.ts";
import { scratchFolder } from "../support/servers.ts";

const source = z.union([
  z.strictObject({ provider: z.literal("bank"), account: z.string() }),
  z.strictObject({
    provider: z.literal("stripe"),
    secrets: z.array(z.string()),
    days: z.int().optional(),
  }),
]);
const schema = z.strictObject({ sources: z.record(z.string(), source).default({}) });
const file = join(scratchFolder(), "tallyhook.yaml");

function read(text, env = {}) {
  writeFileSync(file, text);
  return readConfigFile(schema, { TALLYHOOK_CONFIG: file, ...env });
}
const stripe = (rest) => `sources:\n  a:\n    provider: stripe\n    ${rest}\n`;

test("a variable's value is never read as YAML or substituted again", () => {
  const env = { KEY: 'x"]\nother: ${DAYS} # $&', DAYS: "3" };
  const { sources } = read(stripe('secrets: ["${KEY}", "$${KEY}"]\n    days: ${DAYS}'), env);
  assert.deepEqual(sources.a, { provider: "stripe", secrets: [env.KEY, "${KEY}"], days: 3 });
});

test("a byte order mark, CRLF and commented-out variables change nothing", () => {
  const text = stripe("secrets: [s] # ${UNSET}");
  assert.deepEqual(read(`\uFEFF${text.replaceAll("\n", "\r\n")}`), read(stripe("secrets: [s]")));
});

test("no default file, an empty file and an empty section are an empty configuration", () => {
  process.chdir(scratchFolder());
  for (const config of [readConfigFile(schema, {}), read(""), read("sources:\n  # none yet")]) {
    assert.deepEqual(config, { sources: {} });
  }
});

test("a named file must exist", () => {
  assert.throws(
    () => readConfigFile(schema, { TALLYHOOK_CONFIG: "no.yaml" }),
    /no.yaml: .*no such/,
  );
});

const refusals = [
  { text: stripe('secrets: ["${KEY}"]'), says: /sources.a.secrets.0: .* KEY is not set/ },
  { text: stripe("secret: hunter2"), says: /secrets: is required\n.*a.secret: there is no such/ },
  { text: stripe("secrets: hunter2"), says: /sources.a.secrets: .*expected array/ },
  { text: stripe("secrets: [0012]"), says: /secrets.0: must be text; put quotes/ },
  { text: stripe("secrets: [${KEY}]"), says: /line 4.*put quotes/ },
  { text: stripe('secrets: ["hunter2]'), says: /line \d, column \d+: not valid YAML/ },
  { text: stripe("secrets: [!hunter2 ]"), says: /line 4/ },
  { text: stripe("secrets: [*hunter2]"), says: /starts with \*/ },
  { text: stripe("provider: hunter2"), says: /line 4.*duplicate key/ },
  { text: Buffer.from("sources: {}", "utf16le"), says: /save it as UTF-8/ },
];
for (const { text, says } of refusals) {
  test(`a bad file is refused with ${says.source}, and no value`, () => {
    assert.throws(
      () => read(text),
      (error) => {
        assert.match(error.message, says);
        assert.doesNotMatch(error.message, /hunter2/);
        return error.code === "bad_configuration";
      },
    );
  });
}

test("keywords in another letter case, and old Mac line endings, change nothing", () => {
  const text = stripe("secrets: [Secret]\n    mode: test");
  const load = (written) => {
    writeFileSync(file, written);
    return loadConfig({ TALLYHOOK_CONFIG: file });
  };
  const typed = text.replace("stripe", "Stripe").replace("test", "TEST").replaceAll("\n", "\r");
  assert.deepEqual(load(typed), load(text));
});
