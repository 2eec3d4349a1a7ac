import { EventEmitter, once } from "node:events";
import { connect, createServer } from "node:net";

/**
 * A loopback proxy. Set `targetPort` to send new connections elsewhere. It emits "answer" with each
 * chunk from the server before passing it on, and the connection, whose `cut()` resets it instead.
 */
export async function startProxy(targetPort: number) {
  const sockets = new Set();
  const proxy = Object.assign(new EventEmitter(), { port: 0, targetPort, close });
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: proxy.targetPort, host: "127.0.0.1", noDelay: true });
    for (const socket of [client, upstream]) {
      sockets.add(socket.unref());
      socket.on("close", () => sockets.delete(socket));
    }
    const connection = {
      cut() {
        client.resetAndDestroy();
        upstream.destroy();
      },
    };
    upstream.on("data", (chunk) => proxy.emit("answer", chunk, connection));
    client.on("error", () => upstream.destroy()).pipe(upstream);
    upstream.on("error", () => client.destroy()).pipe(client);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  proxy.port = server.address().port;

  function close() {
    server.close();
    for (const socket of sockets) socket.destroy();
  }
  return proxy;
}
