import { and, eq, gt, inArray, isNotNull, isNull } from "drizzle-orm";
import type { Sql } from "../platform/database.ts";
import { Refusal } from "../platform/refusal.ts";
import { breakHistory, breaks } from "./tables.ts";

export interface BreakFilter {
  tenant?: string | undefined;
  kind?: string | undefined;
  source?: string | undefined;
  subjects?: readonly string[] | undefined;
  /** Open, unless told otherwise. */
  status?: "open" | "closed" | "all" | undefined;
  cursor?: string | undefined;
  limit?: number | undefined;
}

export type Break = Awaited<ReturnType<typeof listBreaks>>["data"][number];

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
  const data = shown.map((row) => ({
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
    opened_at: iso(row.openedAt),
    closed_at: row.closedAt === null ? null : iso(row.closedAt),
    history: history
      .filter((event) => event.breakId === row.id)
      .map(({ at, action, note }) => ({ at: iso(at), action, note })),
  }));
  return { data, next: rows.length > limit ? String(ids.at(-1)) : null };
}

function matching({ tenant, kind, source, subjects, status = "open", cursor }: BreakFilter) {
  if (cursor !== undefined && !/^\d{1,18}$/.test(cursor)) {
    throw new Refusal("bad_cursor", "cursor is not one that this list gave", { field: "cursor" });
  }
  return and(
    tenant === undefined ? undefined : eq(breaks.tenant, tenant),
    kind === undefined ? undefined : eq(breaks.kind, kind),
    source === undefined ? undefined : eq(breaks.source, source),
    subjects === undefined ? undefined : inArray(breaks.subject, [...subjects]),
    cursor === undefined ? undefined : gt(breaks.id, BigInt(cursor)),
    { open: isNull(breaks.closedAt), closed: isNotNull(breaks.closedAt), all: undefined }[status],
  );
}

function iso(instant: string): string {
  return new Date(instant).toISOString();
}
