import iconv from "iconv-lite";
import type { FileBytes } from "./file-bytes.ts";
import { Refusal } from "./refusal.ts";

const PIECE_BYTES = 64 * 1024;
const REPLACEMENT = "\uFFFD";

/**
 * A file's text in small pieces, without its byte order mark. Bytes that do not decode are refused,
 * never guessed at. Other work gets a turn between pieces, so a long file stalls nothing.
 */
export async function* readText(file: FileBytes, encoding = "utf-8"): AsyncGenerator<string> {
  if (!iconv.encodingExists(encoding)) {
    throw refuseFile("bad_encoding", file.name, `"${String(encoding)}" is not a known encoding`);
  }
  const decoder = iconv.getDecoder(encoding);
  let line = 1;
  for await (const bytes of file.read()) {
    for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
      yield checked(decoder.write(bytes.subarray(start, start + PIECE_BYTES)));
      await new Promise(setImmediate);
    }
  }
  yield checked(decoder.end() ?? "");

  function checked(text: string): string {
    const bad = text.indexOf(REPLACEMENT);
    line += countLineEnds(bad < 0 ? text : text.slice(0, bad));
    if (bad < 0) return text;
    const cause = `the bytes are not ${encoding}; name the file's encoding in the \`encoding\` setting`;
    throw refuseFile("bad_encoding", `${file.name}, line ${line}`, cause);
  }
}

export function countLineEnds(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count += 1;
  return count;
}

export function refuseFile(code: string, place: string, cause: string): Refusal {
  return new Refusal(code, `${place}: ${cause}`, { status: 422 });
}

/** The same error, with the place in front of its message if it is a refusal. */
export function placed(error: unknown, place: string): unknown {
  return error instanceof Refusal ? refuseFile(error.code, place, error.message) : error;
}
