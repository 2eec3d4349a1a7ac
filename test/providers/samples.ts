import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { booksOf } from "../support/books.ts";

const FOLDER = join(import.meta.dirname, "../../../shared/providers/samples");

/** Public samples are other people's work, and are kept outside the repository. */
export const needsSamples = { skip: !existsSync(FOLDER) && "the public samples are absent" };

export const sampleNames = (provider: string) => readdirSync(join(FOLDER, provider)).sort();
export const sampleText = (path: string) => readFileSync(join(FOLDER, path), "utf8");
export const sample = (path: string) => JSON.parse(sampleText(path));

/** Debit less credit by the account's second segment, such as `{ "clearing EUR": 500 }`. */
export function books(facts) {
  return Object.fromEntries(
    Object.entries(booksOf(facts)).map(([name, total]) => [
      name.replace(/\w+:(\w+)\S*/, "$1"),
      Number(total),
    ]),
  );
}

/** What the provider's balance gained, or will, with the other side left out. */
export function clearing(facts) {
  return Object.fromEntries(
    Object.entries(books(facts)).filter(([name]) => name.includes("clearing")),
  );
}

export const factsOfRows = (rows) => rows.flatMap(({ facts }) => facts);

export function netOf(rows, payoutId: string | undefined): number {
  return rows
    .filter((row) => row.payoutId === payoutId)
    .reduce((total, row) => total + Number(row.grossMinor - row.feeMinor), 0);
}
