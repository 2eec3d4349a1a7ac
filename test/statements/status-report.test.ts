import assert from "node:assert/strict";
import { test } from "node:test";
import { pain002 } from "./camt-writer.ts";
import { pick, read, refusal } from "./reading.ts";

const rejectionsIn = async (xml) =>
  pick((await read(xml)).rejections, "references", "batchReferences", "reason");
const payment = (id, status) =>
  `<TxInfAndSts><OrgnlEndToEndId>${id}</OrgnlEndToEndId><TxSts>${status}</TxSts></TxInfAndSts>`;
const report = (status, inside = "", name = "CstmrPmtStsRpt") =>
  `<Document><${name}><OrgnlGrpInfAndSts><OrgnlMsgId>M</OrgnlMsgId><GrpSts>${status}</GrpSts>
   </OrgnlGrpInfAndSts>${inside}</${name}></Document>`;

test("pain.002 names the payments that it rejects", async () => {
  assert.deepEqual(await rejectionsIn(pain002({ batchReference: "RUN", references: ["A", "B"] })), [
    [["A"], ["RUN", "MSG-RUN"], "AC04"],
    [["B"], ["RUN", "MSG-RUN"], "AC04"],
  ]);
});

test("a rejected run names itself, and not the message that holds other runs", async () => {
  assert.deepEqual(await rejectionsIn(pain002({ batchReference: "RUN" })), [[[], ["RUN"], "AC04"]]);
});

test("a rejected message names itself, and an accepted one nothing", async () => {
  assert.deepEqual(await rejectionsIn(report("RJCT")), [[[], ["M"], "unstated"]]);
  assert.deepEqual(await rejectionsIn(report("ACCP")), []);
});

test("pacs.002 does not reject a whole message that has an accepted payment", async () => {
  const xml = report("RJCT", payment("A", "RJCT") + payment("B", "ACSC"), "FIToFIPmtStsRpt");
  assert.deepEqual(await rejectionsIn(xml), [[["A"], ["M"], "unstated"]]);
});

test("a rejected payment with no reference is not taken for the whole run", async () => {
  const xml = report("PART", payment("NOTPROVIDED", "RJCT"), "FIToFIPmtStsRpt");
  await assert.rejects(read(xml), refusal("malformed_file", /line 2 has no reference/));
});

test("an instruction id, which other messages reuse, counts only with no end-to-end id", async () => {
  const named = (id) => payment(id, "RJCT").replace("<TxSts>", "<OrgnlInstrId>1</OrgnlInstrId>$&");
  const xml = report("PART", named("A") + named("NOTPROVIDED"), "FIToFIPmtStsRpt");
  assert.deepEqual(pick((await read(xml)).rejections, "references"), [["A"], ["1"]]);
});
