import { z } from "zod";

export const ledgerSettings = z
  .strictObject({
    /** How long the stored response to a posting is kept. Its key is kept for ever. */
    response_hours: z.number().positive().max(1_000_000).default(24),
    /** Requests that may wait in one process. More are refused with 503. */
    waiting_max: z.int().positive().default(10_000),
  })
  .prefault({});

export type LedgerSettings = z.output<typeof ledgerSettings>;
