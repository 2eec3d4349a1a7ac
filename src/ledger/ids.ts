import { randomFillSync } from "node:crypto";
import { v7 } from "uuid";

const ID_BYTES = 16;
// Asking the system for 16 random bytes takes longer than hashing a whole transaction.
const randomBytes = new Uint8Array(256 * ID_BYTES);
let used = randomBytes.length;
let seq = 0;

/** A UUIDv7. Those that one process makes sort in the order of their making. */
export function newId(): string {
  if (used === randomBytes.length) {
    randomFillSync(randomBytes);
    used = 0;
  }
  seq = (seq + 1) >>> 0;
  return v7({ seq, random: randomBytes.subarray(used, (used += ID_BYTES)) });
}
