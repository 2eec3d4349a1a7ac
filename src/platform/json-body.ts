import { parse as parseExactly } from "lossless-json";
import { Refusal } from "./refusal.ts";

const utf8 = new TextDecoder("utf-8", { fatal: true });
const NOT_WHOLE = 0.5;

/** An empty body is an empty object. A field given twice, with two values, is refused. */
export function parseJsonBody(bytes: Buffer): unknown {
  if (bytes.length === 0) return {};
  try {
    const text = utf8.decode(bytes);
    const value: unknown = JSON.parse(text);
    // The exact parser is slower, and is not needed where JSON.parse has provably lost nothing.
    return JSON.stringify(value) === text ? value : parseExactly(text, null, readNumber);
  } catch (error) {
    throw new Refusal("invalid_json", `The body is not JSON: ${(error as Error).message}`);
  }
}

/**
 * JSON.parse reads `10.00` and `1.0000000000000001` as integers, which would pass for amounts. They
 * become a number that no schema takes for a whole one, so the refusal names the field. An integer
 * past 2^53 needs no such help: however it is rounded, it is not a safe integer.
 */
function readNumber(text: string): number {
  const value = Number(text);
  const passesForWhole = !Number.isFinite(value) || (Number.isInteger(value) && /[.eE]/.test(text));
  return passesForWhole ? NOT_WHOLE : value;
}
