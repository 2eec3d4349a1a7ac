import { and, eq } from "drizzle-orm";
import type { Fetched } from "../providers/provider.ts";
import type { InboxContext, OpenSource } from "./context.ts";
import { wake } from "./jobs.ts";
import { fetches } from "./tables.ts";

const AT_ONCE = 8;

// Moving the due time is both the claim and the back-off: 4 s, doubling up to about an hour.
const CLAIM = `
  update tallyhook.fetches
     set attempts = attempts + 1, due_at = now() + make_interval(secs => 4 << least(attempts, 10))
   where source = $1 and what = any (array(
     select what from tallyhook.fetches where source = $1 and due_at <= now()
      order by due_at limit $2 for update skip locked))
  returning what`;

/** Asks the provider for what its events left out. One failure does not hold up the rest. */
export async function runFetches(
  context: InboxContext,
  { source, provider }: OpenSource,
  accept: (fetched: Fetched) => Promise<void>,
): Promise<void> {
  const { db, log } = context;
  const due = await db.query<{ what: string }>(CLAIM, [source.name, AT_ONCE]);
  await Promise.all(
    due.map(async ({ what }) => {
      try {
        for await (const fetched of provider.fetch?.(what) ?? []) await accept(fetched);
        await db.orm
          .delete(fetches)
          .where(and(eq(fetches.source, source.name), eq(fetches.what, what)));
      } catch (error) {
        log.warn({ err: error, source: source.name }, "a fetch failed and will be tried again");
      }
    }),
  );
  if (due.length === AT_ONCE) wake(context, "fetches", { source: source.name });
}
