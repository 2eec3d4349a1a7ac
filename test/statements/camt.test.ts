import assert from "node:assert/strict";
import { test } from "node:test";
import { readStatements } from "../../src/statements/read.ts";
import { summarise } from "../../src/statements/summary.ts";
import { camt } from "./camt-writer.ts";
import { fileOf, fixture, pick, read, refusal } from "./reading.ts";

const day = fixture("day.xml");
const account = "DE02120300000000202051";
const amount = (text, currency = "EUR") => `<Amt Ccy="${currency}">${text}</Amt>`;
const entry = (text, inside = "", direction = "DBIT") =>
  `<Ntry>${amount(text)}<CdtDbtInd>${direction}</CdtDbtInd><Sts>BOOK</Sts>${inside}</Ntry>`;
const details = (...each) =>
  `<NtryDtls>${each.map((xml) => `<TxDtls>${xml}</TxDtls>`).join("")}</NtryDtls>`;
const endToEnd = (id) => `<Refs><EndToEndId>${id}</EndToEndId></Refs>`;
const balance = (code, text) =>
  `<Bal><Tp><CdOrPrtry><Cd>${code}</Cd></CdOrPrtry></Tp>${amount(text)}<CdtDbtInd>CRDT</CdtDbtInd></Bal>`;
const statement = (...inside) =>
  `<Document><BkToCstmrStmt><Stmt><Acct><Id><IBAN>${account}</IBAN></Id><Ccy>EUR</Ccy></Acct>
${inside.join("\n")}</Stmt></BkToCstmrStmt></Document>`;
const figures = async (xml) => (await summarise(readStatements(fileOf(xml)))).statements;
const lineIn = async (xml) => (await read(statement(xml))).lines[0];

test("a statement gives its booked lines with all that names them", async () => {
  const { lines, statements } = await read(day);
  assert.deepEqual(lines[0], {
    amountMinor: 125_050n,
    bookingDate: "2026-01-05",
    valueDate: "2026-01-06",
    bankReference: "000123",
    bankCode: "PMNT/RCDT/XBCT",
    batchReference: undefined,
    reversal: false,
    foreign: { amountMinor: 140_000n, currency: "USD" },
    details: [],
    references: ["ORDER-4711", "RF18539007547034"],
    counterparty: "Jürgen Müller & Co",
    counterpartyAccount: "DE89370400440532013000",
    text: "Invoice <47>",
    returnReason: undefined,
    chargesMinor: 0n,
  });
  assert.deepEqual(
    pick(
      lines.slice(1),
      "amountMinor",
      "returnReason",
      "chargesMinor",
      "counterparty",
      "bankReference",
    ),
    [[-5300n, "MS03", 300n, "Bakker BV", undefined]],
  );
  assert.deepEqual(pick(statements, "account", "currency", "opening"), [
    [account, "EUR", { amountMinor: 100_000n, date: "2026-01-02", interim: false }],
  ]);
});

const sameFile = {
  "a byte order mark and CRLF": `\uFEFF${day.replaceAll("\n", "\r\n")}`,
  "a blank first line": `\n${day}`,
  "a prefix": day.replaceAll(/<(\/?)(?=[A-Z])/g, "<$1c:").replace("xmlns=", "xmlns:c="),
  "an envelope": `${day.replace("<Document", "<Envelope><AppHdr/><Document")}</Envelope>`,
  "a line for each tag": day.replaceAll("><", ">\n\t<").replace(/\s+(<!\[.*)\s+/, "$1"),
  "comments and instructions": day.replaceAll(
    /<(Nm|Dbtr|Refs|Amt Ccy="EUR")>/g,
    "$&<!--x--><?a b?>",
  ),
  "elements that are not read": day.replaceAll(
    "<Amt ",
    `<Other>${amount("9")}<Refs><Nm>x</Nm></Refs></Other><SplmtryData>${entry("9")}</SplmtryData>$&`,
  ),
  "entries in an unknown element": day.replaceAll(/<Ntry>.*?\n {6}<\/Ntry>/gs, "<List>$&</List>"),
  "a tag inside a text": day.replace("Jürgen M", "Jür<br/>gen M"),
  "UTF-16": Buffer.from(`\uFEFF${day.replace("UTF-8", "UTF-16")}`, "utf16le"),
  "an editor's UTF-8 under an old declaration": `\uFEFF${day.replace("UTF-8", "ISO-8859-1")}`,
};
for (const [name, contents] of Object.entries(sameFile)) {
  test(`a file with ${name} reads the same, however its bytes are cut`, async () => {
    for (const step of [1, 7, Infinity]) {
      assert.deepEqual(await read(contents, { step }), await read(day));
    }
  });
}

test("each part of a batch gets its own amount, not the total", async () => {
  const part = (id, text) => `${endToEnd(id)}<AmtDtls><TxAmt>${amount(text)}</TxAmt></AmtDtls>`;
  const line = await lineIn(entry("429.56", details(part("A", "329.56"), part("B", "100.00"))));
  assert.deepEqual(pick(line.details, "amountMinor", "references"), [
    [-32_956n, ["A"]],
    [-10_000n, ["B"]],
  ]);
});

test("a batch whose parts do not add up stays whole", async () => {
  const parts = details(endToEnd("A") + amount("3"), endToEnd("B") + amount("4"));
  const line = await lineIn(entry("10", parts));
  assert.deepEqual([line.amountMinor, line.details, line.references], [-1000n, [], ["A", "B"]]);
});

test("the one listed member of a longer batch does not name the line", async () => {
  const batch = "<NtryDtls><Btch><PmtInfId>RUN</PmtInfId><NbOfTxs>4</NbOfTxs></Btch>";
  const line = await lineIn(entry("10", details(endToEnd("A")).replace("<NtryDtls>", batch)));
  assert.deepEqual([line.references, line.batchReference], [[], "RUN"]);
});

test("a detail's amount never replaces the entry's, and only included charges count", async () => {
  const charged = (included) =>
    `${amount("1500")}<Chrgs><Rcrd>${amount("26")}${included}</Rcrd></Chrgs>`;
  const line = await lineIn(entry("1526", details(charged(""))));
  assert.deepEqual([line.amountMinor, line.chargesMinor], [-152_600n, 2600n]);
  const announced = details(charged("<ChrgInclInd>false</ChrgInclInd>"));
  assert.equal((await lineIn(entry("1500", announced))).chargesMinor, 0n);
});

test("a reversal keeps its direction", async () => {
  const reversal = entry("10", "<RvslInd>true</RvslInd>");
  const closingAt = (text) =>
    figures(statement(balance("OPBD", "100"), balance("CLBD", text), reversal));
  assert.deepEqual(pick(await closingAt("110"), "balanced"), [false]);
  assert.deepEqual(pick(await closingAt("90"), "balanced"), [true]);
});

test("camt.052 and camt.054 give their lines, and say what they are", async () => {
  const one = { account, date: "2026-01-05", entries: [{ amountMinor: 5n }] };
  for (const [message, kind] of [
    ["052", "intraday"],
    ["054", "notification"],
  ] as const) {
    const { lines, statements } = await read(camt(one, message));
    assert.deepEqual([pick(lines, "amountMinor"), pick(statements, "kind")], [[5n], [kind]]);
  }
});

test("the declared encoding is used", async () => {
  const latin1 = Buffer.from(day.replace("UTF-8", "ISO-8859-1"), "latin1");
  assert.equal((await read(latin1)).lines[0].counterparty, "Jürgen Müller & Co");
});

test("Latin-9 declared as UTF-8 is refused until the setting names it", async () => {
  const bytes = Buffer.from(
    statement(entry("1", details("<RmtInf><Ustrd>5 \xA4</Ustrd></RmtInf>"))),
    "latin1",
  );
  await assert.rejects(read(bytes), refusal("bad_encoding", /^file, line 2: .*`encoding` setting/));
  assert.equal((await read(bytes, { encoding: "iso-8859-15" })).lines[0].text, "5 €");
});

test("a name is found in the old and the new party layout", async () => {
  for (const party of ["<Nm>Acme</Nm>", "<Pty><Nm>Acme</Nm></Pty>"]) {
    const line = await lineIn(entry("1", details(`<RltdPties><Cdtr>${party}</Cdtr></RltdPties>`)));
    assert.equal(line.counterparty, "Acme");
  }
});

test("each part of a day that spans messages balances", async () => {
  const first = statement(balance("PRCD", "100"), balance("ITBD", "90"), entry("10"));
  const second = statement(balance("ITBD", "90"), balance("CLBD", "70"), entry("20"));
  const both = [...(await figures(first)), ...(await figures(second))];
  assert.deepEqual(pick(both, "opening", "closing", "balanced"), [
    [10_000n, 9000n, true],
    [9000n, 7000n, true],
  ]);
});

test("pages and three-decimal currencies are read", async () => {
  const page = { number: 1, last: false };
  const entries = [{ amountMinor: 1234n }];
  const { lines, statements } = await read(
    camt({ account, date: "2026-01-05", currency: "KWD", page, entries }),
  );
  assert.deepEqual([lines[0].amountMinor, statements[0].page], [1234n, page]);
});

test("a long file comes in small pieces, with turns for other work between them", async () => {
  const entries = Array.from({ length: 3000 }, (_, index) => ({
    amountMinor: BigInt(index),
    text: "A & B",
  }));
  let [turned, count] = [true, 0];
  for await (const piece of readStatements(
    fileOf(camt({ account, date: "2026-01-05", entries })),
  )) {
    if (piece.type !== "lines") continue;
    assert(turned && piece.lines.length < 500);
    for (const line of piece.lines)
      assert.deepEqual([line.amountMinor, line.text], [BigInt(count++), "A & B"]);
    turned = false;
    setImmediate(() => (turned = true));
  }
  assert.equal(count, 3000);
});

test("a file cut at any point is refused", async () => {
  for (let length = 0; length < day.trimEnd().length; length += 13) {
    await assert.rejects(read(day.slice(0, length)), { name: "Refusal" });
  }
});

const refused = {
  "a DOCTYPE": [`<!DOCTYPE a [<!ENTITY b "c">]>${statement()}`, "doctype", /line 1/],
  "a mismatched tag": [day.replace("</Sts>", "</St>"), "malformed_file", /line 17, column/],
  "an unknown entity": [day.replace("&amp;", "&nbsp;"), "malformed_file", /line 29/],
  "no end": [day.slice(0, day.indexOf("</Stmt>")), "truncated_file", /inside <Stmt>/],
  "a sub-cent amount": [statement(entry("1.005")), "bad_amount", /line 2: 1.005 has more/],
  "a decimal comma": [statement(entry("1,50")), "bad_amount", /"1,50"/],
  "no direction": [statement(entry("1", "", "")), "bad_amount", /CdtDbtInd/],
  "an unknown status": [statement(entry("1").replace("BOOK", "HELD")), "malformed_file", /HELD/],
  "an impossible date": [day.replace("2026-01-06", "2026-13-06"), "bad_date", /2026-13-06/],
  "two currencies": [statement(entry("1").replace("EUR", "USD")), "mixed_currencies", /line 2/],
  "another message": ["<Document><CstmrCdtTrfInitn/></Document>", "no_statement", /^file/],
  "an entry outside a statement": [`<a>${entry("1")}</a>`, "malformed_file", /no statement/],
  "deep nesting": ["<a>".repeat(100_000), "malformed_file", /deeper than 64/],
  "an endless name": [
    statement(entry("1", `<Nm>${"<a/>".repeat(1_100_000)}</Nm>`)),
    "file_too_large",
    /longer than/,
  ],
  "damage where nothing is read": [day.replace("</Ctry>", "</C>"), "malformed_file", /line 29/],
  "an endless text": [`<a>${"x".repeat(5_000_000)}`, "file_too_large", /longer than/],
};
for (const [name, [contents, code, message]] of Object.entries(refused)) {
  test(`a file with ${name} is refused`, () =>
    assert.rejects(read(contents), refusal(code, message)));
}
