import assert from "node:assert/strict";
import { test } from "node:test";
import { startCli } from "../support/cli.ts";
import { eventually } from "../support/eventually.ts";
import { signIn } from "./visitor.ts";

test("demo --serve leaves the console open, with breaks to work, until it is stopped", async () => {
  const demo = startCli(["demo", "--serve"], { PORT: "0" });
  const printed = /console is at (\S+)\s+Sign in with:\s+(\S+)/;
  const [, url, key] = await eventually(() => printed.exec(demo.output.stdout) ?? false, {
    timeoutMs: 180_000,
  });
  const visitor = await signIn(url, key);
  assert.match(
    (await visitor.get("/")).text,
    /need you.*History Clean.*po_third is 15\.00 EUR short/,
  );
  assert.match((await visitor.get("/search?q=ch_ada")).text, /txn_1.*po_first.*Bank Matched/);
  assert.equal((await demo.stop("SIGINT")).code, 0);
});
