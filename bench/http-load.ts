import { connect } from "node:net";

/** A whole HTTP request as bytes, so that making it is no part of what is timed. */
export function rawPost(path, { headers, body }) {
  const bytes = Buffer.from(body);
  const all = { host: "127.0.0.1", "content-length": bytes.length, ...headers };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${String(value)}\r\n`);
  return Buffer.concat([Buffer.from(`POST ${path} HTTP/1.1\r\n${lines.join("")}\r\n`), bytes]);
}

interface Pace {
  /** The time before which a request must not leave. */
  dueAt?: (index: number) => number;
  /** What every answer's status must start with. */
  status?: number;
}

/**
 * Sends the requests to a port on this machine, each connection waiting for one answer before it
 * sends the next. It shares the processor with what it measures, so it reads only the status line.
 * Gives how long each answer took.
 */
export async function sendAll(port, requests, connections, { dueAt, status = 2 }: Pace = {}) {
  const latenciesMs = [];
  const answer = Buffer.alloc(65_536);
  let next = 0;
  const oneConnection = () =>
    new Promise((resolve, reject) => {
      const onread = { buffer: answer, callback: (length) => (read(length), true) };
      const socket = connect({ port, host: "127.0.0.1", noDelay: true, onread });
      let sentAt;
      const send = (request) => {
        sentAt = performance.now();
        socket.write(request);
      };
      const sendNext = () => {
        if (sentAt !== undefined) latenciesMs.push(performance.now() - sentAt);
        if (next === requests.length) return void socket.end(resolve);
        const waitMs = dueAt ? dueAt(next) - Date.now() : 0;
        if (waitMs > 0) setTimeout(send, waitMs, requests[next++]);
        else send(requests[next++]);
      };
      socket.on("connect", sendNext).on("error", reject);
      function read(length) {
        const start = answer.toString("latin1", 0, Math.min(12, length));
        if (start.startsWith(`HTTP/1.1 ${status}`)) sendNext();
        else if (start.startsWith("HTTP/"))
          socket.destroy(new Error(answer.toString("utf8", 0, length)));
      }
    });
  await Promise.all(Array.from({ length: connections }, oneConnection));
  return latenciesMs;
}
