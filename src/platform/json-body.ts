import { parse as parseExactly } from "lossless-json";
import { Refusal } from "./refusal.ts";

const utf8 = new TextDecoder("utf-8", { fatal: true });
/** Finds every number with a point or an exponent, and now and then a string that looks like one. */
const MAY_HOLD_FLOAT = /[:,[]\s*-?\d+[.eE][\d.eE+-]*\s*[,\]}]/;

/** An empty body is an empty object. */
export function parseJsonBody(bytes: Buffer): unknown {
  if (bytes.length === 0) return {};
  try {
    const text = utf8.decode(bytes);
    return MAY_HOLD_FLOAT.test(text) ? parseExactly(text, null, readNumber) : JSON.parse(text);
  } catch (error) {
    throw new Refusal("invalid_json", `The body is not JSON: ${(error as Error).message}`);
  }
}

/**
 * JSON.parse reads `10.00` and `1.0000000000000001` as integers, which would pass for amounts. NaN
 * is refused by every schema, under the field's own name. An integer past 2^53 needs no such help:
 * however it is rounded, it is not a safe integer.
 */
function readNumber(text: string): number {
  const value = Number(text);
  return Number.isInteger(value) && /[.eE]/.test(text) ? NaN : value;
}
