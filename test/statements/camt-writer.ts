import { abs, formatAmount } from "../../src/money/amounts.ts";

export interface CamtPayment {
  /** Signed minor units: positive when money comes in. */
  amountMinor: bigint;
  /** The EndToEndId. */
  reference?: string;
  creditorReference?: string;
  counterparty?: string;
  counterpartyAccount?: string;
  text?: string;
  returnReason?: string;
  /** Charges inside the amount. */
  chargesMinor?: bigint;
}

export interface CamtEntry extends CamtPayment {
  /** The statement's date unless given. */
  date?: string;
  bankReference?: string;
  /** Such as `PMNT/RCDT/ESCT`. */
  bankCode?: string;
  batchReference?: string;
  reversal?: boolean;
  status?: "BOOK" | "PDNG";
  /** A batch's members. */
  details?: CamtPayment[];
}

export interface CamtStatement {
  account: string;
  date: string;
  entries: Iterable<CamtEntry>;
  id?: string;
  /** EUR unless given. */
  currency?: string;
  /** Zero unless given. */
  openingMinor?: bigint;
  openingDate?: string;
  /** Opening plus the booked entries unless given; then `entries` is read twice. */
  closingMinor?: bigint;
  createdAt?: string;
  page?: { number: number; last: boolean };
}

const MESSAGES = {
  "053": ["BkToCstmrStmt", "Stmt"],
  "052": ["BkToCstmrAcctRpt", "Rpt"],
  "054": ["BkToCstmrDbtCdtNtfctn", "Ntfctn"],
};

/** A camt.053.001.08 file, or a .052 or .054. */
export function camt(
  statements: CamtStatement | CamtStatement[],
  message: keyof typeof MESSAGES = "053",
): Buffer {
  return Buffer.from([...camtPieces([statements].flat(), message)].join(""));
}

/** The same, an entry at a time, for files too large to hold. */
export function* camtPieces(statements: CamtStatement[], message: keyof typeof MESSAGES = "053") {
  const [container, item] = MESSAGES[message];
  yield `<?xml version="1.0" encoding="UTF-8"?>\n`;
  yield `<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.${message}.001.08"><${container}>\n`;
  yield `<GrpHdr><MsgId>M1</MsgId><CreDtTm>${statements[0]?.date}T22:00:00Z</CreDtTm></GrpHdr>\n`;
  for (const statement of statements) {
    const { account, date, currency = "EUR", page } = statement;
    yield `<${item}>${tag("Id", statement.id ?? `S-${date}`)}`;
    if (page) {
      const marks = tag("PgNb", `${page.number}`) + tag("LastPgInd", `${page.last}`);
      yield wrap(`${item}Pgntn`, marks);
    }
    yield tag("CreDtTm", statement.createdAt ?? `${date}T22:00:00Z`);
    yield `<Acct>${tag("Id/IBAN", account)}${tag("Ccy", currency)}</Acct>\n`;
    if (message !== "054") yield balances(statement, currency, message === "052");
    for (const entry of statement.entries) yield entryXml(entry, date, currency);
    yield `</${item}>\n`;
  }
  yield `</${container}></Document>\n`;
}

function balances(statement: CamtStatement, currency: string, intraday: boolean): string {
  const { date, openingDate = date, openingMinor = 0n, page } = statement;
  const closingMinor =
    statement.closingMinor ??
    [...statement.entries]
      .filter((entry) => entry.status !== "PDNG")
      .reduce((total, entry) => total + entry.amountMinor, openingMinor);
  const balance = (code: string, amountMinor: bigint, day: string) =>
    `<Bal>${tag("Tp/CdOrPrtry/Cd", code)}${money(amountMinor, currency)}${tag("Dt/Dt", day)}</Bal>\n`;
  return (
    balance(page && page.number > 1 ? "ITBD" : "OPBD", openingMinor, openingDate) +
    balance(intraday || page?.last === false ? "ITBD" : "CLBD", closingMinor, date)
  );
}

function entryXml(entry: CamtEntry, statementDate: string, currency: string): string {
  const { date = statementDate, details = [entry] } = entry;
  const usual = entry.amountMinor < 0n ? "PMNT/ICDT/ESCT" : "PMNT/RCDT/ESCT";
  const [domain, family, subfamily] = (entry.bankCode ?? usual).split("/");
  const code = tag("Cd", domain) + wrap("Fmly", tag("Cd", family) + tag("SubFmlyCd", subfamily));
  const payments = details.map((payment) => paymentXml(payment, currency)).join("");
  return `<Ntry>${[
    money(entry.amountMinor, currency),
    tag("RvslInd", entry.reversal ? "true" : undefined),
    tag("Sts/Cd", entry.status ?? "BOOK"),
    tag("BookgDt/Dt", date),
    tag("ValDt/Dt", date),
    tag("AcctSvcrRef", entry.bankReference),
    wrap("BkTxCd/Domn", code),
    wrap("NtryDtls", tag("Btch/PmtInfId", entry.batchReference) + payments),
    tag("AddtlNtryInf", entry.details && entry.text),
  ].join("")}</Ntry>\n`;
}

function paymentXml(payment: CamtPayment, currency: string): string {
  // A return keeps the roles of the payment that it sends back.
  const role = payment.amountMinor < 0n === !payment.returnReason ? "Cdtr" : "Dbtr";
  const party =
    tag(`${role}/Pty/Nm`, payment.counterparty) +
    tag(`${role}Acct/Id/IBAN`, payment.counterpartyAccount);
  const remittance =
    tag("Ustrd", payment.text) + tag("Strd/CdtrRefInf/Ref", payment.creditorReference);
  const charges = payment.chargesMinor
    ? money(-payment.chargesMinor, currency) + tag("ChrgInclInd", "true")
    : "";
  return `<TxDtls>${[
    tag("Refs/EndToEndId", payment.reference ?? "NOTPROVIDED"),
    money(payment.amountMinor, currency),
    wrap("Chrgs/Rcrd", charges),
    wrap("RltdPties", party),
    wrap("RmtInf", remittance),
    tag("RtrInf/Rsn/Cd", payment.returnReason),
  ].join("")}</TxDtls>`;
}

/** A pain.002 that rejects these payments of a run, or the whole run if none is named. */
export function pain002(run: { batchReference: string; references?: string[]; reason?: string }) {
  const why = tag("StsRsnInf/Rsn/Cd", run.reason ?? "AC04");
  const payments = run.references?.map((reference) =>
    wrap("TxInfAndSts", tag("OrgnlEndToEndId", reference) + tag("TxSts", "RJCT") + why),
  );
  const status = payments
    ? tag("PmtInfSts", "PART") + payments.join("")
    : tag("PmtInfSts", "RJCT") + why;
  return Buffer.from(
    `<Document xmlns="urn:iso:std:iso:20022:tech:xsd:pain.002.001.10"><CstmrPmtStsRpt>
${tag("GrpHdr/MsgId", "R1")}${tag("OrgnlGrpInfAndSts/OrgnlMsgId", `MSG-${run.batchReference}`)}
${wrap("OrgnlPmtInfAndSts", tag("OrgnlPmtInfId", run.batchReference) + status)}
</CstmrPmtStsRpt></Document>\n`,
  );
}

function money(amountMinor: bigint, currency: string): string {
  const amount = `<Amt Ccy="${currency}">${formatAmount(abs(amountMinor), currency)}</Amt>`;
  return amount + tag("CdtDbtInd", amountMinor < 0n ? "DBIT" : "CRDT");
}

function tag(path: string, text: string | undefined): string {
  return wrap(path, text?.replaceAll("&", "&amp;").replaceAll("<", "&lt;") ?? "");
}

function wrap(path: string, xml: string): string {
  if (xml === "") return "";
  return path.split("/").reduceRight((inner, name) => `<${name}>${inner}</${name}>`, xml);
}
