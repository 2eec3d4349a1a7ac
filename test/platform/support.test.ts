import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startScript } from "../support/cli.ts";
import { eventually } from "../support/eventually.ts";
import { needsPostgres, queryOnce } from "../support/postgres.ts";
import { scratchFolder } from "../support/servers.ts";

test("a server and its folder do not outlive a killed test", needsPostgres, async () => {
  const script = join(scratchFolder(), "doomed.mts");
  writeFileSync(
    script,
    `import { startPostgres } from "${import.meta.resolve("../support/postgres-server.ts")}";
     console.log((await startPostgres()).url());
     setInterval(() => {}, 1000);`,
  );
  const doomed = startScript(script, []);
  const [url] = await doomed.waitFor(/postgres:\S+/);
  const [{ data_directory: folder }] = await queryOnce(url, "show data_directory");
  await doomed.stop("SIGKILL");
  await eventually(() => !existsSync(folder));
  await assert.rejects(queryOnce(url, "select 1"), { code: "ECONNREFUSED" });
});
