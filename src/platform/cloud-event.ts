/** An event, with what its carriers need to know without parsing it. */
export interface StreamEvent {
  id: string;
  /** Events with one key are delivered in order. */
  key: string;
  /** A CloudEvent in JSON. */
  body: string;
}

export interface Occurrence {
  id: string;
  tenant: string;
  /** Such as `transaction.posted`. */
  what: string;
  key: string;
  time: string;
  /** Rises along one key. */
  sequence: number | bigint;
  data: unknown;
}

export function cloudEvent(occurrence: Occurrence): StreamEvent {
  const { id, tenant, what, key, time, sequence, data } = occurrence;
  const body = JSON.stringify({
    specversion: "1.0",
    id,
    source: `/tallyhook/${encodeURIComponent(tenant)}`,
    type: `tallyhook.${what}.v1`,
    time,
    partitionkey: key,
    // The extension compares sequences as text.
    sequence: String(sequence).padStart(16, "0"),
    data,
  });
  return { id, key, body };
}
