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
export function textArray(values: (string | null)[]): string | Buffer {
  if (values.every((value) => value === null)) return "{}";
  const plain = !values.includes(null) && !NEEDS_ESCAPING.test(values.join(""));
  return plain ? `{"${values.join('","')}"}` : binaryArray("text", values);
}

const TEXT_TYPE = 25;
const BYTEA_TYPE = 17;
const HEADER_BYTES = 20;

/** For long values, as `text[]` or `bytea[]`. The binary form needs no escaping and no parsing. */
export function binaryArray(type: "text" | "bytea", values: (string | Buffer | null)[]): Buffer {
  let size = HEADER_BYTES;
  for (const value of values) size += 4 + (value === null ? 0 : Buffer.byteLength(value));
  const bytes = Buffer.allocUnsafe(size);
  // Dimensions, may have nulls, type, length and first index.
  const header = [1, 1, type === "text" ? TEXT_TYPE : BYTEA_TYPE, values.length, 1];
  let at = header.reduce((place, word) => bytes.writeInt32BE(word, place), 0);
  for (const value of values) {
    const length =
      typeof value === "string" ? bytes.write(value, at + 4) : value?.copy(bytes, at + 4);
    at = bytes.writeInt32BE(length ?? -1, at) + (length ?? 0);
  }
  return bytes;
}

/** Only the first value if all are the same, for a statement that knows to repeat it. */
export function onceIfSame<Value>(values: Value[]): Value[] {
  return values.every((value) => value === values[0]) ? values.slice(0, 1) : values;
}

/** SHA-256 digests, end to end. */
export function digests(hexes: string[]): Buffer {
  return Buffer.from(hexes.join(""), "hex");
}
