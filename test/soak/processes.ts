import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { eventually } from "../support/eventually.ts";
import { spawnTied } from "../support/servers.ts";

const RESTART_AFTER_MS = 500;
const REFUSED_TO_START = "tallyhook: The database cannot be used";

/** Starts tallyhook, given `program`, Node's `args` and `env` for it. `lines` collects what it prints, as it prints it. */
export function launch(args: string[], { program, cwd, env }) {
  const child = spawnTied(process.execPath, [...program.args, ...args], {
    cwd,
    env: { ...program.env, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const lines: string[] = [];
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on("line", (line) => lines.push(line));
  }
  return { child, lines, exited: once(child, "close").then(([code, signal]) => code ?? signal) };
}

/**
 * One process of a deployment, started again whenever it ends, as any platform would. An end that
 * nobody asked for is a problem, unless the process found no database when it started.
 */
export class Supervised {
  readonly name: string;
  readonly lives = [];
  frozen = false;
  readonly #launch;
  readonly #problems: string[];
  #retired = false;

  constructor(name: string, role: string, options, problems: string[]) {
    this.name = name;
    this.#launch = () => launch([role], options);
    this.#problems = problems;
    this.#supervise();
  }

  get #life() {
    return this.lives.at(-1);
  }

  /** Where a web process listens, once it does. */
  get address(): string | undefined {
    this.#life.address ??= /"address":"([^"]+)"/.exec(this.#life.lines.join())?.[1];
    return this.#life.address;
  }

  get running(): boolean {
    const { lines, ended } = this.#life;
    return !ended && lines.some((line) => line.includes('"msg":"started"'));
  }

  started() {
    return eventually(() => this.running, { timeoutMs: 120_000 });
  }

  freeze() {
    this.frozen = true;
    this.#life.child.kill("SIGSTOP");
  }

  /** Whether the system agrees that it is frozen. */
  isStopped(): boolean {
    const args = ["-o", "stat=", "-p", `${this.#life.child.pid}`];
    return execFileSync("ps", args, { encoding: "utf8" }).trim().startsWith("T");
  }

  thaw() {
    this.frozen = false;
    this.#life.child.kill("SIGCONT");
  }

  /** Gives the exit code, or the signal that ended it. */
  end(signal: string) {
    this.#life.ended = true;
    this.#life.child.kill(signal);
    return this.#life.exited;
  }

  retire(signal: string) {
    this.#retired = true;
    return this.end(signal);
  }

  async #supervise() {
    while (!this.#retired) {
      const life = this.#launch();
      this.lives.push(life);
      const code = await life.exited;
      if (!life.ended && !life.lines.at(-1)?.startsWith(REFUSED_TO_START)) {
        this.#problems.push(
          `${this.name} ended with ${code}:\n${life.lines.slice(-20).join("\n")}`,
        );
      }
      life.ended = true;
      await sleep(RESTART_AFTER_MS);
    }
  }
}
