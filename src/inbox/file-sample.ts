import { unpack } from "../statements/archive.ts";
import { readStatements } from "../statements/read.ts";
import type { Line } from "../statements/statement.ts";
import type { InboxContext } from "./context.ts";
import { type FileToImport, reporterOf } from "./file-import.ts";

const SAMPLE_MAX = 10;

export interface SampleLine {
  date: string | undefined;
  /** Minor units. */
  amount: string;
  currency: string;
  text: string;
}

/** The first of a file's lines or rows, for a person to see that it is read as they expect. */
export async function sampleFile(context: InboxContext, file: FileToImport): Promise<SampleLine[]> {
  const sample: SampleLine[] = [];
  const reporter = await reporterOf(context, file);
  if (reporter !== undefined) {
    const [member] = await unpack(file.bytes);
    for await (const rows of reporter.provider.readReport!(member!)) {
      for (const { at, grossMinor, currency, type, movementId } of rows.slice(0, SAMPLE_MAX)) {
        const date = new Date(at).toISOString().slice(0, 10);
        sample.push({ date, amount: `${grossMinor}`, currency, text: `${type} ${movementId}` });
      }
      if (sample.length >= SAMPLE_MAX) break;
    }
    return sample.slice(0, SAMPLE_MAX);
  }

  // Lines come before the statement that says their currency.
  const bank = context.banks.find(({ name }) => name === file.source);
  let lines: Line[] = [];
  for await (const piece of readStatements(file.bytes, bank ?? {})) {
    if (piece.type === "lines") lines = lines.concat(piece.lines).slice(0, SAMPLE_MAX);
    if (piece.type !== "statement") continue;
    const { currency } = piece.statement;
    for (const { bookingDate, valueDate, amountMinor, ...line } of lines.splice(0)) {
      const text = [line.counterparty, ...line.references, line.text].filter(Boolean).join(" · ");
      sample.push({ date: bookingDate ?? valueDate, amount: `${amountMinor}`, currency, text });
    }
    if (sample.length >= SAMPLE_MAX) break;
  }
  return sample.slice(0, SAMPLE_MAX);
}
