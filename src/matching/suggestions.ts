import { abs } from "../money/amounts.ts";
import type { Sql } from "../platform/database.ts";
import { type Item, readItems } from "./items.ts";
import { allKeys, type BankLine } from "./lines.ts";

const SUGGESTIONS_MAX = 3;
const POOL_MAX = 1000;
const DAY_MS = 86_400_000;

export interface Suggestion {
  kind: Item["kind"];
  /** The payout's id, or the transaction's. */
  id: string;
  reference: string | null;
  amount: string;
  date: string;
  why: string[];
}

/** The latest payouts, entries and holds that still wait for a line. */
export function readWaitingItems(sql: Sql, source: string): Promise<Item[]> {
  return readItems(
    sql,
    `(select * from tallyhook.bank_items where source = $1 and match_id is null and kind <> 'hold'
      order by date desc limit ${POOL_MAX})
     union all
     (select item.* from tallyhook.open_holds as hold, lateral (
        select * from tallyhook.bank_items where origin = hold.id::text and source = $1 offset 0
      ) as item order by hold.id desc limit ${POOL_MAX})`,
    [source],
  );
}

/** What the line may be meant for, the likeliest first. Only amounts within a tenth count. */
export function suggest(line: BankLine, items: Item[]): Suggestion[] {
  const slackMinor = abs(line.amountMinor) / 10n;
  const [lowMinor, highMinor] = [line.amountMinor - slackMinor, line.amountMinor + slackMinor];
  const keys = allKeys(line).filter((key) => key.length >= 5);
  return items
    .filter(({ currency }) => currency === line.currency)
    .filter(({ amountMinor }) => lowMinor <= amountMinor && amountMinor <= highMinor)
    .map((item) => {
      const same = item.amountMinor === line.amountMinor;
      const alike = keys.some((key) => isAlike(key, item.key ?? ""));
      const days = Math.abs(Date.parse(item.date) - Date.parse(line.date)) / DAY_MS;
      return { item, same, alike, days, score: 2 * Number(same) + Number(alike) + 1 / (2 + days) };
    })
    .sort((one, other) => other.score - one.score)
    .slice(0, SUGGESTIONS_MAX)
    .map(({ item, same, alike, days }) => ({
      kind: item.kind,
      id: item.kind === "payout" ? (item.reference ?? "") : item.origin,
      reference: item.reference,
      amount: item.amountMinor.toString(),
      date: item.date,
      why: [
        same ? "same amount" : "close amount",
        ...(alike ? ["similar reference"] : []),
        days === 0 ? "same day" : `${days} days apart`,
      ],
    }));
}

/** Cut short, or mistyped in up to two places. */
function isAlike(key: string, reference: string): boolean {
  if (key.length !== reference.length) return reference.includes(key);
  let typos = 0;
  for (let at = 0; at < key.length && typos <= 2; at += 1) {
    if (key[at] !== reference[at]) typos += 1;
  }
  return typos <= 2;
}
