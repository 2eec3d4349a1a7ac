import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { eventually } from "./eventually.ts";
import { scratchFolder, spawnTied } from "./servers.ts";

const main = fileURLToPath(new URL("../../src/cli/main.ts", import.meta.url));
// tsx would look for it in the working folder, and miss the settings for JSX.
export const TSX_TSCONFIG_PATH = fileURLToPath(new URL("../../tsconfig.json", import.meta.url));

/**
 * Starts a TypeScript file in an empty folder, with only `env` and PATH for an environment, so that
 * no test can reach the developer's own database.
 */
export function startScript(file, args, env = {}, { cwd = scratchFolder() } = {}) {
  const child = spawnTied(
    process.execPath,
    ["--import", import.meta.resolve("tsx"), file, ...args],
    {
      cwd,
      env: { PATH: process.env.PATH, TSX_TSCONFIG_PATH, ...env },
      stdio: ["ignore", "pipe", "pipe"],
    },
  );
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  }
  const exited = once(child, "close").then(([code]) => ({ code, ...output }));
  return {
    child,
    output,
    exited,
    /** Waits until either stream matches, and gives the match. */
    waitFor: (pattern) =>
      eventually(() => {
        const text = output.stdout + output.stderr;
        const match = pattern.exec(text);
        if (match === null) throw new Error(`no ${pattern} in:\n${text}`);
        return match;
      }),
    stop(signal = "SIGTERM") {
      child.kill(signal);
      return exited;
    },
    /** kill -9, of the embedded database's process too if this one started it. */
    kill() {
      if (child.exitCode === null && child.signalCode === null)
        process.kill(-Number(child.pid), "SIGKILL");
      return exited;
    },
  };
}

export const startCli = (args, env, options) => startScript(main, args, env, options);

/** Runs a command to its end and gives `{ code, stdout, stderr }`. */
export const runCli = (args, env, options) => startCli(args, env, options).exited;
