// Array parameters for the hot path. pg would quote and escape every element, one at a time.

type Plain = string | number | bigint | boolean | null;

/** For values that need no quoting: numbers, ids, times and fixed words. */
export function plainArray(values: Plain[]): string {
  // `unnest` pads a short array with nulls, so a column of them need not be sent.
  if (values.every((value) => value === null)) return "{}";
  return `{${(values.includes(null) ? values.map(String) : values).join()}}`;
}

const NEEDS_ESCAPING = /["\\]/;

/** For any text. */
export function textArray(values: (string | null)[]): string | (string | null)[] {
  if (values.every((value) => value === null)) return "{}";
  if (values.includes(null) || NEEDS_ESCAPING.test(values.join(""))) return values;
  return `{"${values.join('","')}"}`;
}

/** SHA-256 digests, end to end. */
export function digests(hexes: string[]): Buffer {
  return Buffer.from(hexes.join(""), "hex");
}
