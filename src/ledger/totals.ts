import type { Entry } from "./transaction.ts";

/** In minor units. */
export interface Totals {
  debits: bigint;
  credits: bigint;
  pendingDebits: bigint;
  pendingCredits: bigint;
}

export function growsByDebit(code: string): boolean {
  return code.startsWith("asset") || code.startsWith("expense");
}

/** Adds an entry, or with `times` of -1 takes it back. */
export function addEntry(totals: Totals, { kind, debitMinor }: Entry, times: 1 | -1 = 1): void {
  const changeMinor = times === 1 ? debitMinor : -debitMinor;
  const isDebit = debitMinor > 0n;
  if (kind === "post") {
    if (isDebit) totals.debits += changeMinor;
    else totals.credits -= changeMinor;
  } else if (isDebit === (kind === "hold")) totals.pendingDebits += changeMinor;
  else totals.pendingCredits -= changeMinor;
}

/** Posted less pending outflows, positive on the normal side. */
export function availableOf(code: string, totals: Totals): bigint {
  return growsByDebit(code)
    ? totals.debits - totals.credits - totals.pendingCredits
    : totals.credits - totals.debits - totals.pendingDebits;
}

/** What an entry adds to `availableOf`. Holding or releasing an inflow adds nothing. */
export function availabilityFrom(code: string, { kind, debitMinor }: Entry): bigint {
  const inflowMinor = growsByDebit(code) ? debitMinor : -debitMinor;
  return kind === "post" || inflowMinor < 0n === (kind === "hold") ? inflowMinor : 0n;
}

export function viewTotals(code: string, totals: Totals) {
  const { debits, credits, pendingDebits, pendingCredits } = totals;
  const byDebit = growsByDebit(code);
  return {
    posted: String(byDebit ? debits - credits : credits - debits),
    pending_in: String(byDebit ? pendingDebits : pendingCredits),
    pending_out: String(byDebit ? pendingCredits : pendingDebits),
    available: String(availableOf(code, totals)),
  };
}

export type TotalsRow = Record<"debits" | "credits" | "pending_debits" | "pending_credits", string>;

export function readTotals(row: TotalsRow | undefined): Totals {
  return {
    debits: BigInt(row?.debits ?? 0),
    credits: BigInt(row?.credits ?? 0),
    pendingDebits: BigInt(row?.pending_debits ?? 0),
    pendingCredits: BigInt(row?.pending_credits ?? 0),
  };
}
