import type { Line, Piece, Rejection, Statement } from "./statement.ts";

/** What a reader has found and not yet handed on. */
export class PieceQueue {
  readonly #pieces: Piece[] = [];

  addLine(line: Line): void {
    const last = this.#pieces.at(-1);
    if (last?.type === "lines") last.lines.push(line);
    else this.#pieces.push({ type: "lines", lines: [line] });
  }

  addStatement(statement: Statement): void {
    this.#pieces.push({ type: "statement", statement });
  }

  addRejections(rejections: Rejection[]): void {
    this.#pieces.push({ type: "rejections", rejections });
  }

  take(): Piece[] {
    return this.#pieces.splice(0);
  }
}
