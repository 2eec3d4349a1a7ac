import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { Refusal } from "../platform/refusal.ts";

/** Printable ASCII, bare or in the quotes of the IETF draft. */
const IDEMPOTENCY_KEY = /^(?:"([ -~]{1,255})"|([ -~]{1,255}))$/;

export const idempotencyHeaders = z.object({
  "idempotency-key": z.string().max(255).describe("Unique within the tenant, such as a UUIDv7."),
});

export function idempotencyKeyOf(request: FastifyRequest): string {
  const header = request.headers["idempotency-key"];
  const [, quoted, bare] = IDEMPOTENCY_KEY.exec(String(header ?? "")) ?? [];
  const key = quoted ?? bare;
  if (key !== undefined) return key;
  throw new Refusal(
    header ? "bad_idempotency_key" : "idempotency_key_required",
    "Send an Idempotency-Key header of 1 to 255 printable ASCII characters, such as a UUIDv7.",
    { field: "Idempotency-Key" },
  );
}
