import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";

export function findProgram(name, otherFolders = []) {
  return [...process.env.PATH.split(delimiter), "/usr/sbin", ...otherFolders]
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
}

/**
 * Options for a test that needs programs: `test("...", needs("kcat"), ...)`. Setting
 * TEST_WITHOUT_SERVICES runs the tests as on a machine that has only Node.
 */
export function needs(...names) {
  const missing = names.find((name) => process.env.TEST_WITHOUT_SERVICES || !findProgram(name));
  return { skip: missing !== undefined && `${missing} is not installed` };
}

export async function freePort() {
  const server = createServer();
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

// Cleans up when its input closes, which happens however this process ends, kill -9 included.
const JANITOR = `
  trap '' INT TERM HUP
  while read -r verb what; do
    case $verb in
      started) pids="$pids $what " ;;
      ended) pids=$(echo "$pids" | sed "s/ $what //") ;;
      made) set -- "$@" "$what" ;;
    esac
  done
  # PostgreSQL frees its shared memory only if it is asked first.
  for pid in $pids; do kill -s INT -- "-$pid"; kill -s CONT -- "-$pid"; done
  sleep 2
  for pid in $pids; do kill -s KILL -- "-$pid"; done
  rm -rf "$@" || { sleep 2; rm -rf "$@"; }`;
let janitor;

function tellJanitor(verb, what) {
  if (janitor === undefined) {
    janitor = spawn("sh", ["-c", JANITOR], { stdio: ["pipe", "ignore", "ignore"], detached: true });
    janitor.unref();
    janitor.stdin.unref();
  }
  janitor.stdin.write(`${verb} ${what}\n`);
}

/** A folder that is removed when this process ends. */
export function scratchFolder(owner = {}) {
  const folder = mkdtempSync(join(tmpdir(), "tallyhook-test-"));
  if (owner.uid) chownSync(folder, owner.uid, owner.gid);
  tellJanitor("made", folder);
  return folder;
}

/** Like `spawn`, but the process and its children cannot outlive this one. */
export function spawnTied(program, args, options = {}) {
  const child = spawn(program, args, { stdio: "ignore", ...options, detached: true });
  tellJanitor("started", child.pid);
  child.once("exit", () => tellJanitor("ended", child.pid));
  return child;
}

/** Signals a process and waits for it to end. */
export async function endProcess(child, signal) {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.ref();
  child.kill(signal);
  await once(child, "exit");
}

/** PostgreSQL and PgBouncer refuse to run as root. */
export function unprivilegedUser() {
  if (process.getuid() !== 0) return {};
  const id = (flag) => Number(execFileSync("id", [flag, "nobody"]));
  return { uid: id("-u"), gid: id("-g") };
}
