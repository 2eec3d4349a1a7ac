import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { userInfo } from "node:os";
import { join } from "node:path";
import { eventually } from "../support/eventually.ts";
import { endProcess, findProgram, freePort, scratchFolder, spawnTied } from "../support/servers.ts";

/** OpenSSH on loopback, with two host keys, letting the current user in by a key of its own. */
export async function startSshd(t) {
  const folder = scratchFolder();
  const keygen = (...args) => execFileSync("ssh-keygen", args, { cwd: folder, encoding: "utf8" });
  const fingerprints = {};
  for (const [name, type] of Object.entries({
    ed25519: "ed25519",
    ecdsa: "ecdsa",
    user: "ecdsa",
  })) {
    keygen("-q", "-t", type, "-N", "", "-f", name);
    fingerprints[name] = keygen("-l", "-f", `${name}.pub`).split(" ")[1];
  }
  const port = await freePort();
  writeFileSync(
    join(folder, "config"),
    `ListenAddress 127.0.0.1:${port}
     HostKey ${folder}/ed25519
     HostKey ${folder}/ecdsa
     AuthorizedKeysFile ${folder}/user.pub
     PasswordAuthentication no
     StrictModes no
     PidFile none
     Subsystem sftp internal-sftp
     ForceCommand internal-sftp -R\n`,
  );
  // Run as root, sshd wants the empty folder that its service would have made.
  if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true });
  const sshd = spawnTied(findProgram("sshd"), ["-D", "-e", "-f", join(folder, "config")], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  t.after(() => endProcess(sshd, "SIGTERM"));
  let log = "";
  sshd.stderr.on("data", (text) => (log += text));
  await eventually(() => log.includes("Server listening") || Promise.reject(new Error(log)));
  const private_key = readFileSync(join(folder, "user"), "utf8");
  const login = {
    type: "sftp",
    host: "127.0.0.1",
    port,
    username: userInfo().username,
    private_key,
  };
  return { login, fingerprints, log: () => log };
}

/** Enough of S3 to list a bucket, one key to a page, and to fetch from it. */
export async function startBucket(t, objects: Map<string, string>) {
  const bucket = { fetched: [], cutsShort: undefined };
  const tagOf = (key) => `"${createHash("md5").update(objects.get(key)).digest("hex")}"`;
  const server = createServer((request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, "http://bucket");
    if (query.has("list-type")) {
      const [key, next] = [...objects.keys()]
        .filter((name) => name.startsWith(query.get("prefix") ?? ""))
        .filter((name) => name >= (query.get("continuation-token") ?? ""))
        .sort();
      const size = Buffer.byteLength(objects.get(key));
      return response.end(`<ListBucketResult>
        <Contents><Key>${key}</Key><Size>${size}</Size><ETag>${tagOf(key)}</ETag></Contents>
        ${next ? `<NextContinuationToken>${next}</NextContinuationToken>` : ""}</ListBucketResult>`);
    }
    const key = decodeURIComponent(pathname.replace("/bank/", ""));
    if (request.headers["if-match"] !== tagOf(key)) return response.writeHead(412).end();
    bucket.fetched.push(key);
    response.end(objects.get(key).slice(0, key === bucket.cutsShort ? 3 : undefined));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const endpoint = `http://127.0.0.1:${server.address().port}`;
  const login = {
    type: "s3",
    bucket: "bank",
    endpoint,
    access_key_id: "a",
    secret_access_key: "b",
  };
  return Object.assign(bucket, { login });
}
