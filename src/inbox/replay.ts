import type { Telling } from "../movements/apply.ts";
import { type Rebooked, rebookPage } from "../movements/rebook.ts";
import type { Sql } from "../platform/database.ts";
import type { Provider } from "../providers/provider.ts";
import { type InboxContext, providerNamed } from "./context.ts";
import { readEvents } from "./events.ts";

/** Applies a source's present rules to what was booked under earlier ones, and says what moves. */
export async function* replay(
  context: InboxContext,
  name: string,
  { since, dryRun }: { since: Date | undefined; dryRun: boolean },
): AsyncIterable<Rebooked["changes"]> {
  const { source, provider } = providerNamed(context, name);
  for (let next: string | undefined = ""; next !== undefined;) {
    const after: string = next;
    const page = await context.db.transaction((tx) =>
      rebookPage(tx, source, { after, since, dryRun, retell: (ids) => retell(tx, provider, ids) }),
    );
    yield page.changes;
    next = page.next;
  }
}

async function retell(tx: Sql, provider: Provider, ids: number[]): Promise<Telling[]> {
  return (await readEvents(tx, { ids })).flatMap(({ body }) => {
    const reading = body === null ? undefined : provider.read(body);
    if (reading?.outcome !== "understood") return [];
    return [reading, ...(reading.rows ?? [])];
  });
}
