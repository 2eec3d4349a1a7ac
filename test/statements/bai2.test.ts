import assert from "node:assert/strict";
import { test } from "node:test";
import { fixture, pick, read, refusal } from "./reading.ts";

const day = fixture("day.bai");

test("entries take their direction from the type code, and keep commas in their text", async () => {
  const { lines } = await read(day);
  assert.deepEqual(pick(lines, "amountMinor", "references", "valueDate", "returnReason", "text"), [
    [
      125_050n,
      ["ORDER-4711"],
      "2026-01-06",
      undefined,
      "Wire from Smith, Jones and Co invoice 47/2026",
    ],
    [-5300n, ["DD-9"], undefined, "R01", "ACH return R01"],
  ]);
});

test("each account is a statement, in its own currency or its group's", async () => {
  const { statements } = await read(day);
  assert.deepEqual(pick(statements, "account", "currency", "discrepancy"), [
    ["0012345678", "USD", undefined],
    ["0087654321", "JPY", undefined],
  ]);
  assert.deepEqual(pick(pick(statements, "closing"), "amountMinor"), [219_750n, -500n]);
});

test("records that are padded, or run together on a line, read the same", async () => {
  for (const contents of [
    day.replaceAll("\n", "    \r\n"),
    day.replaceAll("/\n", "/ "),
    day.replaceAll(/\/\n(?!88)/g, "/"),
  ]) {
    assert.deepEqual(await read(contents), await read(day));
  }
});

test("a control total shows a lost entry and a lost account", async () => {
  const lostEntry = await read(day.replace(/16,557.*\n/, ""));
  assert.match(lostEntry.statements[0].discrepancy, /49 trailer.* 575150 .* 569850/);
  const lostAccount = await read(day.replace(/03,0087.*\n49.*\n/, ""));
  assert.match(lostAccount.statements[0].discrepancy, /98 trailer/);
});

test("an interim group is intraday", async () => {
  assert.equal((await read(day.replace("USD,2/", "USD,3/"))).statements[0].kind, "intraday");
});

const refused = {
  "no trailer": [day.slice(0, day.indexOf("99,")), "truncated_file", /line 11/],
  "a test group": [day.replace("BANK,1,", "BANK,4,"), "malformed_file", /line 2: .*test/],
  "a decimal amount": [day.replace("557,5300", "557,53.00"), "bad_amount", /line 7/],
  "a code with no direction": [day.replace("16,557", "16,757"), "malformed_file", /"757"/],
  "an entry outside an account": [
    day.replace("98,", "16,195,1/\n98,"),
    "malformed_file",
    /line 11/,
  ],
  "no account at all": ["01,A,B,260106,0200,1,,,2/\n99,0,0,2/", "no_statement", /^file/],
};
for (const [name, [contents, code, message]] of Object.entries(refused)) {
  test(`a file with ${name} is refused`, () =>
    assert.rejects(read(contents), refusal(code, message)));
}
