import { placed } from "../platform/text.ts";
import { CAMT_PARTS, CamtReader } from "./camt.ts";
import { PieceQueue } from "./piece-queue.ts";
import type { Piece } from "./statement.ts";
import { STATUS_PARTS, StatusReportReader } from "./status-report.ts";
import { type Plan, readParts } from "./xml-parts.ts";

// Bulky, and never read.
const SKIPPED = `PstlAdr OrgId PrvtId CtctDtls RltdAgts RltdDts UltmtDbtr UltmtCdtr InitgPty Orgtr
  CcyXchg PrtryAmt Purp Avlbty TxsSummry Tax CardTx Issr SplmtryData`.split(/\s+/);

// Half of an entry's elements, and much the same from one entry to the next.
const RECURRING = ["CdtDbtInd", "RvslInd", "Sts", "BookgDt", "ValDt", "BkTxCd"];

const PLAN: Plan = new Map([
  ...[...CAMT_PARTS, ...STATUS_PARTS].map((name) => [name, "part"] as const),
  ...SKIPPED.map((name) => [name, "skip"] as const),
  ...RECURRING.map((name) => [name, "recurs"] as const),
]);

/** Reads camt.052, .053 and .054, pain.002 and pacs.002, in any envelope. */
export async function* readIso20022(
  fileName: string,
  texts: AsyncIterable<string>,
): AsyncGenerator<Piece> {
  const pieces = new PieceQueue();
  const camt = new CamtReader(pieces);
  const statuses = new StatusReportReader(pieces);
  for await (const parts of readParts(fileName, texts, PLAN)) {
    for (const part of parts) {
      try {
        (CAMT_PARTS.includes(part.name) ? camt : statuses).read(part);
      } catch (error) {
        throw placed(error, `${fileName}, <${part.name}> at line ${part.line}`);
      }
    }
    yield* pieces.take();
  }
  try {
    camt.end();
  } catch (error) {
    throw placed(error, fileName);
  }
}
