/** What says what a transaction was for. */
export interface Header {
  id: string;
  reference: string | null;
  reverses: string | null;
  metadata: Record<string, string> | null;
}

/** The columns of a `Header`, from `transactions as header`. A capture is known by its hold. */
export const HEADER = `
  header.id, header.reverses_id as reverses,
  coalesce(header.reference,
    (select reference from tallyhook.transactions where id = header.hold_id)) as reference,
  coalesce(header.metadata,
    (select metadata from tallyhook.transactions where id = header.hold_id)) as metadata`;

export function describe({ reference, reverses, metadata }: Header): string {
  const pairs = Object.entries(metadata ?? {}).map(([name, value]) => `${name}: ${value}`);
  return [reference, reverses && `reverses ${reverses}`, ...pairs].filter(Boolean).join(", ");
}

/** The app's reference for a transaction, or the provider's id of what it books. */
export const REFERENCE = `coalesce(reference, metadata ->> 'reference', metadata ->> 'payout',
  metadata ->> 'refund', metadata ->> 'dispute', metadata ->> 'payment', metadata ->> 'adjustment')`;
