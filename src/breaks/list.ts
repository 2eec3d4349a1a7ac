import { and, count, eq, gt, inArray, isNotNull, isNull } from "drizzle-orm";
import { z } from "zod";
import type { Sql } from "../platform/database.ts";
import { Refusal } from "../platform/refusal.ts";
import { breakHistory, breaks } from "./tables.ts";

export interface BreakFilter {
  tenant?: string | undefined;
  kinds?: readonly string[] | undefined;
  severity?: "page" | "notice" | undefined;
  source?: string | undefined;
  subjects?: readonly string[] | undefined;
  /** Open, unless told otherwise. */
  status?: "open" | "closed" | "all" | undefined;
  cursor?: string | undefined;
  limit?: number | undefined;
}

export const breakView = z.object({
  id: z.string(),
  tenant: z.string(),
  kind: z.string(),
  source: z.string().nullable(),
  subject: z.string(),
  severity: z.enum(["page", "notice"]),
  summary: z.string(),
  amount: z.string().nullable().describe("Minor units"),
  currency: z.string().nullable(),
  evidence: z.record(z.string(), z.unknown()),
  opened_at: z.string(),
  closed_at: z.string().nullable(),
  history: z.array(z.object({ at: z.string(), action: z.string(), note: z.string() })),
});

export type Break = z.infer<typeof breakView>;

const LIMIT_DEFAULT = 100;

/** Breaks as users see them, in the order first found, each with its history. */
export async function listBreaks(sql: Sql, filter: BreakFilter = {}) {
  const { limit = LIMIT_DEFAULT } = filter;
  const rows = await sql.orm
    .select()
    .from(breaks)
    .where(matching(filter))
    .orderBy(breaks.id)
    .limit(limit + 1);
  const shown = rows.slice(0, limit);
  const ids = shown.map((row) => row.id);
  const history = await sql.orm
    .select()
    .from(breakHistory)
    .where(inArray(breakHistory.breakId, ids))
    .orderBy(breakHistory.id);
  const data = shown.map((row): Break => ({
    id: String(row.id),
    tenant: row.tenant,
    kind: row.kind,
    source: row.source,
    subject: row.subject,
    severity: row.severity,
    summary: row.summary,
    amount: row.amountMinor?.toString() ?? null,
    currency: row.currency,
    evidence: row.evidence,
    opened_at: isoOf(row.openedAt),
    closed_at: row.closedAt && isoOf(row.closedAt),
    history: history
      .filter((event) => event.breakId === row.id)
      .map(({ at, action, note }) => ({ at: isoOf(at), action, note })),
  }));
  return { data, next: rows.length > limit ? String(ids.at(-1)) : null };
}

/** How many breaks are open, by kind and severity. */
export function countOpenBreaks(sql: Sql) {
  return sql.orm
    .select({ kind: breaks.kind, severity: breaks.severity, count: count() })
    .from(breaks)
    .where(isNull(breaks.closedAt))
    .groupBy(breaks.kind, breaks.severity)
    .orderBy(breaks.kind);
}

function matching(filter: BreakFilter) {
  const { tenant, kinds, severity, source, subjects, status = "open", cursor } = filter;
  if (cursor !== undefined && !/^\d{1,18}$/.test(cursor)) {
    throw new Refusal("bad_cursor", "cursor is not one that this list gave", { field: "cursor" });
  }
  return and(
    tenant === undefined ? undefined : eq(breaks.tenant, tenant),
    kinds === undefined ? undefined : inArray(breaks.kind, [...kinds]),
    severity === undefined ? undefined : eq(breaks.severity, severity),
    source === undefined ? undefined : eq(breaks.source, source),
    subjects === undefined ? undefined : inArray(breaks.subject, [...subjects]),
    cursor === undefined ? undefined : gt(breaks.id, BigInt(cursor)),
    { open: isNull(breaks.closedAt), closed: isNotNull(breaks.closedAt), all: undefined }[status],
  );
}

/** A stored instant as users see it. */
export function isoOf(instant: string): string {
  return new Date(instant).toISOString();
}
