import { addToHistory, findBreakIds, markClosed, type Note } from "../../breaks/by-hand.ts";
import { bookForReal } from "../../matching/match.ts";
import { Round } from "../../matching/round.ts";
import type { BankSource } from "../../matching/settings.ts";
import type { Scene, Step, Work } from "./steps.ts";

/** Who asked, why, and who agreed. */
export interface Warrant {
  id: string;
  by: string;
  reason: string;
  approvedBy?: string;
}

/** Carries out steps in the transaction that planned them, and says what they touched. */
export async function perform({ tx }: Scene, steps: Step[], warrant: Warrant) {
  const rounds = new Map<BankSource, Round>();
  const work: Work = {
    roundOf: (bank) => rounds.get(bank) ?? rounds.set(bank, new Round(bank)).get(bank)!,
    matches: [],
    bookings: [],
    afterBooking: [],
  };
  for (const step of steps) await step.apply?.(work);
  for (const round of rounds.values()) work.bookings.push(...(await round.write(tx)));
  await addToHistory(tx, await notesOf(tx, steps, warrant));

  const { id: action, by, reason: why, approvedBy } = warrant;
  const stamp = { action, by, why, ...(approvedBy && { approved_by: approvedBy }) };
  for (const booking of work.bookings) Object.assign(booking.metadata, stamp);
  await bookForReal(tx, work.bookings);
  for (const finish of work.afterBooking) await finish();

  for (const closes of ["ended", "accepted"] as const) {
    const closing = steps.filter((step) => step.closes === closes);
    const closed = await markClosed(tx, idsOf(closing), closes === "accepted");
    const told = new Set(idsOf(closing.filter(({ deed }) => deed === "closed")));
    const ending = { action: "closed", note: "put right by hand", actor: null } as const;
    const untold = closed.filter((breakId) => !told.has(breakId));
    await addToHistory(
      tx,
      untold.map((breakId) => ({ breakId, ...ending })),
    );
  }
  return { matches: work.matches, banks: [...rounds.keys()] };
}

async function notesOf(tx: Scene["tx"], steps: Step[], { by, reason }: Warrant): Promise<Note[]> {
  const related = await findBreakIds(
    tx,
    steps.flatMap((step) => step.related ?? []),
  );
  return steps.flatMap((step) => {
    const others = (step.related ?? []).flatMap((key) => related.get(key) ?? []);
    const plain = step.deed === "commented" || step.deed === "closed";
    const note = plain ? reason : `${step.says}: ${reason}`;
    const ids = new Set([...idsOf([step]), ...others]);
    return [...ids].map((breakId) => ({ breakId, action: step.deed, note, actor: by }));
  });
}

export function idsOf(steps: Step[]): string[] {
  return steps.flatMap(({ breaks }) => breaks.map(({ id }) => id));
}
