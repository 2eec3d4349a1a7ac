import { listEvents, readEvents } from "../inbox/events.ts";
import { transactionId } from "../ledger/fields.ts";
import type { TransactionView } from "../ledger/views.ts";
import { traceBank } from "../matching/trace.ts";
import { lastForEach } from "../movements/movement.ts";
import { findFamilies, findSettlement } from "../movements/trace.ts";
import { Refusal } from "../platform/refusal.ts";
import type { Service } from "./service.ts";

export type Trail = Awaited<ReturnType<typeof trace>>;

const SHOWN_MAX = 1000;

/** Everything that an id leads to: events, movements, postings, settlement rows, payouts and bank lines. */
export async function trace(service: Service, tenant: string, id: string) {
  const { db, config, ledger } = service;
  const sources = config.providers.filter((each) => each.tenant === tenant).map(({ name }) => name);
  const banks = config.banks.filter((each) => each.tenant === tenant);
  const transactionsWith = async (query: Record<string, string>): Promise<TransactionView[]> =>
    (await ledger.transactions(tenant, { ...query, limit: SHOWN_MAX })).data;

  const named = [
    ...(await transactionsWith({ key: id })),
    ...(await transactionsWith({ reference: id })),
    ...(await transactionWithId(service, tenant, id)),
  ];
  const told = (await readEvents(db, { eventIds: [id] })).filter(({ source }) =>
    sources.includes(source),
  );
  const families = await findFamilies(db, sources, [
    id,
    ...named.flatMap(({ correlation, reference }) => [correlation ?? [], reference ?? []].flat()),
    ...told.flatMap(({ source, body }) => idsIn(service, source, body)),
  ]);
  const movements = families.flatMap((found) => found.movements);
  const ids = [id, ...movements.flatMap((movement) => movement.ids)];
  const { rows, payouts } = await findSettlement(db, sources, ids);

  const transactions = [...named];
  for (const reference of families.flatMap(({ family }) => family.references)) {
    transactions.push(...(await transactionsWith({ reference })));
  }
  const correlations = [...ids, ...transactions.map(({ correlation, key }) => correlation ?? key)];
  for (const correlation of new Set([
    ...correlations,
    ...payouts.map(({ payoutId }) => payoutId),
  ])) {
    transactions.push(...(await transactionsWith({ correlation })));
  }
  const lines = [];
  for (const key of new Set([id, ...payouts.map(({ payoutId }) => payoutId)])) {
    lines.push(...(await traceBank(db, banks, key)));
  }

  const deliveryIds = [
    ...told.map((event) => event.id),
    ...families.flatMap(({ family }) => family.deliveries),
  ];
  const trail = {
    events: (await listEvents(db, { ids: deliveryIds }, SHOWN_MAX)).reverse(),
    movements: movements.map(({ kind, ids, currency, heldMinor, postedMinor }) => {
      return { kind, ids, currency, pending: heldMinor, posted: postedMinor };
    }),
    transactions: lastForEach(transactions, (each) => each.id).sort((a, b) =>
      a.recorded_at.localeCompare(b.recorded_at),
    ),
    settlement_rows: rows.map(
      ({ rowId, type, movementId, payoutId, currency, grossMinor, feeMinor, origin }) => {
        return {
          id: rowId,
          type,
          about: movementId,
          payout: payoutId,
          currency,
          gross: grossMinor,
          fee: feeMinor,
          origin,
        };
      },
    ),
    payouts: payouts.map(({ payoutId, status, arrivalDate, currency, amountMinor, rowsMinor }) => {
      return {
        id: payoutId,
        status,
        arrival_date: arrivalDate,
        currency,
        amount: amountMinor,
        rows_total: rowsMinor,
      };
    }),
    bank_lines: lastForEach(lines, (each) => each.line),
  };
  if (Object.values(trail).some((found) => found.length > 0)) return trail;
  throw new Refusal("not_found", `Nothing has the id or reference ${id}.`, { status: 404 });
}

async function transactionWithId({ ledger }: Service, tenant: string, id: string) {
  if (!transactionId.safeParse(id).success) return [];
  try {
    return [await ledger.transaction(tenant, id)];
  } catch (error) {
    if (error instanceof Refusal) return [];
    throw error;
  }
}

function idsIn({ inbox }: Service, source: string, body: Buffer | null): string[] {
  try {
    const reading = body && inbox.context.opened.get(source)?.provider.read(body);
    return reading?.outcome === "understood" ? reading.facts.flatMap(({ ids }) => ids) : [];
  } catch {
    // A parked event leads no further than itself.
    return [];
  }
}
