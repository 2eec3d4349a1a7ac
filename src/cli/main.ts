#!/usr/bin/env sh
//usr/bin/env true; case $1 in serve|web|worker) exec node --max-semi-space-size=64 "$0" "$@"; esac
//usr/bin/env true; exec node "$0" "$@"

// To the shell, the lines above start Node; to Node they are comments. The flag spends less time
// collecting garbage between large batches, and works only at start-up. `env -S` would be plainer,
// but Alpine lacks it.

import { createRequire } from "node:module";
import { Command } from "commander";
import { Refusal } from "../platform/refusal.ts";
import { addAnchorCommands } from "./anchor-commands.ts";
import { addBackfillCommands } from "./backfill-commands.ts";
import { addBreakCommands } from "./break-commands.ts";
import { addEventCommands } from "./event-commands.ts";
import { addFileCommands } from "./file-commands.ts";
import { addFinanceCommands } from "./finance-commands.ts";
import { addGoLiveCommands } from "./go-live-commands.ts";
import { addInspectCommands } from "./inspect-commands.ts";
import { addKeyCommands } from "./key-commands.ts";
import { addLedgerCommands } from "./ledger-commands.ts";
import { addReconcileCommands } from "./reconcile-commands.ts";
import { addSetupCommands } from "./setup-commands.ts";
import { addStreamCommands } from "./stream-commands.ts";
import { addTraceCommands } from "./trace-commands.ts";

const { version, description } = createRequire(import.meta.url)("../../package.json") as {
  version: string;
  description: string;
};

const program = new Command("tallyhook").description(description).version(version);
addSetupCommands(program);
addKeyCommands(program);
addInspectCommands(program);
addFileCommands(program);
addGoLiveCommands(program);
addReconcileCommands(program);
addBreakCommands(program);
addLedgerCommands(program);
addFinanceCommands(program);
addTraceCommands(program);
addEventCommands(program);
addBackfillCommands(program);
addAnchorCommands(program);
addStreamCommands(program);

// A reader that stops early, such as `head`, is no failure.
process.stdout.on("error", () => process.exit());

try {
  await program.parseAsync();
} catch (error) {
  const { describeError } = await import("../platform/log.ts");
  console.error(`tallyhook: ${error instanceof Refusal ? error.message : describeError(error)}`);
  process.exitCode ||= 1;
}
