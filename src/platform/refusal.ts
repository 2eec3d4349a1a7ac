/**
 * Something the user can put right: a bad request, file or setting. Its message is safe to show.
 * Any other error is a fault or an outage.
 */
export class Refusal extends Error {
  /** Stable and snake_case; programs branch on it. */
  readonly code: string;
  /** The HTTP status that fits. */
  readonly status: number;
  /** The field or setting at fault, as a path such as `entries.1.amount`. */
  readonly field: string | undefined;

  constructor(code: string, message: string, about: { status?: number; field?: string } = {}) {
    super(message);
    this.name = "Refusal";
    this.code = code;
    this.status = about.status ?? 400;
    this.field = about.field;
  }
}
