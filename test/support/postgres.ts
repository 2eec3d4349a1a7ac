import { execFileSync, spawn } from "node:child_process";
import { chownSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connectDatabase } from "../../src/platform/database.ts";
import { migrate } from "../../src/platform/migrate.ts";

const bin = `/usr/lib/postgresql/${readdirSync("/usr/lib/postgresql").at(-1)}/bin`;
const id = (flag) => Number(execFileSync("id", [flag, "postgres"]));
const user = process.getuid() === 0 ? { uid: id("-u"), gid: id("-g") } : {};

export async function freePort() {
  const server = createServer();
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export async function startPostgres(settings = {}) {
  const folder = mkdtempSync(join(tmpdir(), "tallyhook-pg-"));
  if (user.uid) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder, stdio: "ignore" };
  execFileSync(
    `${bin}/initdb`,
    ["-D.", "-Upostgres", "-Atrust", "-N", "-EUTF8", "--locale=C"],
    options,
  );
  const port = await freePort();
  const flags = Object.entries({
    port,
    listen_addresses: "127.0.0.1",
    unix_socket_directories: "",
    ...settings,
  });
  const server = spawn(
    `${bin}/postgres`,
    ["-D.", ...flags.map(([name, value]) => `--${name}=${value}`)],
    options,
  );
  server.unref();
  const stop = () => {
    server.kill("SIGQUIT");
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  };
  process.on("exit", stop);
  const url = (name = "postgres") => `postgres://postgres@127.0.0.1:${port}/${name}`;
  const admin = connectDatabase(url());
  while (!(await admin.query("select 1").catch(() => false))) await sleep(30);
  await admin.close();
  return { port, url, stop };
}

let shared;
let count = 0;

/** A fresh, migrated database that closes when the test or file that asked for it ends. */
export async function testDatabase() {
  const server = await (shared ??= startPostgres());
  const name = `test_${(count += 1)}`;
  const admin = connectDatabase(server.url());
  await admin.query(`create database ${name}`);
  await admin.close();
  const db = connectDatabase(server.url(name));
  await migrate(db);
  after(() => db.close());
  return { db, url: server.url(name) };
}
