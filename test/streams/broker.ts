import { execFile } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { promisify } from "node:util";
import { eventually } from "../support/eventually.ts";
import { spawnTied } from "../support/servers.ts";

const HOST = "127.0.0.1";

async function kcat(args, input = "") {
  const running = promisify(execFile)("kcat", args, { maxBuffer: 2 ** 28 });
  running.child.stdin.end(input);
  return (await running).stdout;
}

/** librdkafka's mock cluster, with kcat as its independent client. */
export async function startBroker() {
  const args = ["-b", `${HOST}:1`, "-X", "test.mock.num.brokers=1", "-P", "-t", "unused"];
  const mock = spawnTied("kcat", args, { stdio: ["pipe", "ignore", "pipe"] });
  let said = "";
  mock.stderr.on("data", (text) => (said += text));
  const port = Number(await eventually(() => /replaced with [\d.]+:(\d+)/.exec(said)[1]));
  for (const handle of [mock, mock.stdin, mock.stderr]) handle.unref();
  const address = `${HOST}:${port}`;
  return {
    port,
    address,
    produce: (topic, values, headers = {}, codec = "none") =>
      kcat(
        ["-b", address, "-P", "-t", topic, "-p", "0", "-z", codec, "-D", "\x1e"].concat(
          Object.entries(headers).flatMap((header) => ["-H", header.join("=")]),
        ),
        values.join("\x1e"),
      ),
    /** Everything on a topic, in order within each partition. */
    async read(topic) {
      const wait = ["-X", "fetch.wait.max.ms=20"];
      const lines = await kcat(["-b", address, "-C", "-t", topic, "-e", "-q", "-J", ...wait]);
      return lines
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line));
    },
  };
}

/** Stands between a client and the broker, so that a test can cut or encrypt the connections. */
export async function startProxy(broker, makeServer = createServer) {
  const sockets = new Set();
  const advertised = (port) => {
    const bytes = Buffer.from(`${HOST}\0\0\0\0`);
    bytes.writeInt32BE(port, HOST.length);
    return bytes;
  };
  const server = makeServer((client) => {
    if (proxy.down) return client.destroy();
    const upstream = connect(broker.port, HOST);
    for (const socket of [client, upstream]) {
      sockets.add(socket.unref().on("error", () => {}));
      socket.on("close", () => [client, upstream].forEach((end) => sockets.delete(end.destroy())));
    }
    client.on("data", (bytes) => proxy.swallows(bytes) || upstream.write(bytes));
    upstream.on("data", (bytes) => {
      // The broker names its own address, and the client would go straight there.
      const at = bytes.indexOf(advertised(broker.port));
      if (at >= 0) advertised(server.address().port).copy(bytes, at);
      client.write(bytes);
    });
  });
  await once(server.listen(0, HOST).unref(), "listening");
  const proxy = {
    address: `${HOST}:${server.address().port}`,
    down: false,
    swallows: (_request) => false,
    cut: () => sockets.forEach((socket) => socket.destroy()),
  };
  return proxy;
}
