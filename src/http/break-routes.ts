import { z } from "zod";
import { closeBreakByHand } from "../breaks/breaks.ts";
import { breakView, listBreaks } from "../breaks/list.ts";
import { accountsQuery } from "../ledger/queries.ts";
import type { Service } from "../service/service.ts";
import type { Api } from "./api.ts";
import { pageOf } from "./openapi.ts";

const word = z
  .string()
  .regex(/^[^\0]*$/, "must not contain a NUL")
  .optional();

export function addBreakRoutes(app: Api, { db }: Pick<Service, "db">): void {
  const listing = {
    summary: "List this tenant's breaks",
    querystring: accountsQuery.pick({ limit: true, cursor: true }).extend({
      kind: word,
      source: word,
      subject: word,
      severity: z.enum(["page", "notice"]).optional(),
      status: z.enum(["open", "closed", "all"]).default("open"),
    }),
    response: { 200: pageOf(breakView) },
  };
  app.get("/v1/breaks", { config: { role: "read" }, schema: listing }, ({ key, query }) =>
    listBreaks(db, {
      ...query,
      tenant: key.tenant,
      kinds: query.kind === undefined ? undefined : [query.kind],
      subjects: query.subject === undefined ? undefined : [query.subject],
    }),
  );

  const closing = {
    summary: "Close a break that a person has looked into",
    params: z.object({ id: z.string() }),
    body: z.strictObject({ reason: z.string().max(1000) }),
    response: { 200: z.object({ id: z.string() }) },
  };
  app.post(
    "/v1/breaks/:id/close",
    { config: { role: "admin" }, schema: closing },
    async ({ key, params: { id }, body: { reason } }) => {
      await closeBreakByHand(db, { id, tenant: key.tenant, by: `key ${key.id}`, reason });
      return { id };
    },
  );
}
