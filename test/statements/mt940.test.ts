import assert from "node:assert/strict";
import { test } from "node:test";
import iconv from "iconv-lite";
import { fixture, pick, read, refusal } from "./reading.ts";

const day = fixture("day.sta");
const around = (...fields) =>
  [":20:X", ":25:1", ":60F:C260101EUR0,", ...fields, ":62F:C260101EUR0,", "-"].join("\n");
const lineIn = async (...fields) => (await read(around(...fields))).lines[0];

test("German, Dutch and free narratives give references, parties and texts", async () => {
  const { lines } = await read(day);
  assert.deepEqual(
    pick(lines, "amountMinor", "references", "counterparty", "counterpartyAccount"),
    [
      [125_050n, ["ORDER-4711"], "Jürgen Müller", "DE89370400440532013000"],
      [-5300n, ["DD-9"], "Bakker BV", "NL91ABNA0417164300"],
      [-750n, [], undefined, undefined],
    ],
  );
  assert.deepEqual(pick([lines[1]], "returnReason", "chargesMinor", "foreign", "bankReference"), [
    ["MS03", 300n, { amountMinor: -5500n, currency: "USD" }, "B-2"],
  ]);
  assert.match(lines[0].text, /Rechnung 47 für Januar$/);
  assert.deepEqual([lines[2].text, lines[2].bankCode], ["Account fee January", "NCHG"]);
});

test("pages share an id", async () => {
  assert.deepEqual(pick((await read(day)).statements, "id", "page"), [
    ["7", { number: 1, last: false }],
    ["7", { number: 2, last: true }],
  ]);
});

const sameFile = {
  "a byte order mark and CRLF": `\uFEFF${day.replaceAll("\n", "\r\n")}`,
  "bare carriage returns": day.replaceAll("\n", "\r"),
  "@@ for line breaks": day.replaceAll("\n", "@@"),
  "padded and blank lines": day.replaceAll("\n", "   \n\n"),
  "SWIFT blocks": day.replaceAll(":20:", "{1:F01X}{2:O940X}{4::20:").replaceAll("\n-", "\n-}{5:}"),
  "a header and control bytes": `\x01BANKDEFF\n940\n${day}\x03\x1a`,
};
for (const [name, contents] of Object.entries(sameFile)) {
  test(`a file with ${name} reads the same, however its bytes are cut`, async () => {
    for (const step of [1, Infinity])
      assert.deepEqual(await read(contents, { step }), await read(day));
  });
}

test("a DOS code page needs the setting, unless only figures are wanted", async () => {
  const bytes = iconv.encode(day, "cp850");
  await assert.rejects(read(bytes), refusal("bad_encoding", /line 6: .*`encoding`/));
  assert.deepEqual(await read(bytes, { encoding: "cp850" }), await read(day));
  assert.equal((await read(bytes, { figuresOnly: true })).lines.length, 3);
});

test("the reversal of a credit takes money out, and DR is no reversal", async () => {
  const marks = ["RC", "RD", "DR", "RCR"].map((mark) => `:61:2601050105${mark}204,88NTRFNONREF`);
  assert.deepEqual(pick((await read(around(...marks))).lines, "amountMinor", "reversal"), [
    [-20_488n, true],
    [20_488n, true],
    [-20_488n, false],
    [-20_488n, true],
  ]);
});

test("a booking date around New Year takes the nearest year", async () => {
  assert.equal((await lineIn(":61:2601011230C5,00NTRFNONREF")).bookingDate, "2025-12-30");
  assert.equal((await lineIn(":61:2512310102C5,00NTRFNONREF")).bookingDate, "2026-01-02");
});

test("30 February is the last day of February", async () => {
  const line = await lineIn(":61:2602300302D6,00NCHGNONREF");
  assert.deepEqual([line.valueDate, line.bookingDate], ["2026-02-28", "2026-03-02"]);
});

test("a wrapped time of day is not a new statement, and a wrapped reference is whole", async () => {
  const full = `${"x".repeat(51)} ORDER-471`;
  const line = await lineIn(":61:260105C5,NTRF", `:86:${full}`, "1 at 16", ":20:37");
  assert.match(line.text, / ORDER-4711 at 16 :20:37$/);
});

test("MT942 is intraday, leaves out expected entries and checks its totals", async () => {
  const report = (total) =>
    `:20:X\n:25:1\n:34F:EUR0,\n:13D:2601051815+0100\n:61:260105C5,NTRF\n:61:260106ED9,NTRF\n${total}`;
  const { lines, statements } = await read(report(":90C:1EUR5,\n"));
  assert.deepEqual(pick(lines, "amountMinor"), [500n]);
  assert.deepEqual(pick(statements, "kind", "createdAt", "discrepancy"), [
    ["intraday", "2026-01-05T18:15:00+01:00", undefined],
  ]);
  assert.match((await read(report(":90C:1EUR6,\n"))).statements[0].discrepancy, /6.00 EUR/);
  await assert.rejects(read(report("")), refusal("truncated_file"));
});

const refused = {
  "no closing balance": [day.slice(0, day.indexOf(":62F:")), "truncated_file", /line 19/],
  "half a closing balance": [day.slice(0, day.lastIndexOf("90,00")), "truncated_file", /line 20/],
  "a grouped amount": [around(":61:260105C1.234,56NTRF"), "malformed_file", /line 4/],
  "a sub-cent amount": [around(":61:260105C1,005NTRF"), "bad_amount", /line 4/],
  "two currencies": [day.replace("EUR2190", "USD2190"), "mixed_currencies", /USD/],
  "an endless line": [around(`:86:${"x".repeat(2_000_000)}`), "file_too_large", /line 4/],
};
for (const [name, [contents, code, message]] of Object.entries(refused)) {
  test(`a file with ${name} is refused`, () =>
    assert.rejects(read(contents), refusal(code, message)));
}
