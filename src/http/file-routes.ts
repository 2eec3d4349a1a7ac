import type { Readable } from "node:stream";
import { z } from "zod";
import { awaitFile, findFile, leaveUnattended, type StoredFile } from "../inbox/file-store.ts";
import { Refusal } from "../platform/refusal.ts";
import type { Service } from "../service/service.ts";
import type { Api } from "./api.ts";

/** Most files are done in this time, and their sender gets the result in the same request. */
const WAIT_MS = 5000;

const text = z
  .string()
  .min(1)
  .max(255)
  .regex(/^\P{Cc}*$/u, "must not hold control characters");

export async function addFileRoutes(app: Api, { db, inbox }: Service): Promise<void> {
  await app.register(async (scope: Api) => {
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser("*", (_, stream, done) => done(null, stream));
    scope.post(
      "/v1/files",
      {
        config: { role: "write" },
        schema: {
          summary: "Import a statement or settlement report, sent as the body",
          description: "201 imported, 200 the same bytes were imported before, 202 still waiting.",
          querystring: z.object({ source: text.optional(), name: text.default("upload") }),
        },
      },
      async ({ key, query, body }, reply) => {
        if (body === undefined) throw new Refusal("empty_file", "Send the file as the body.");
        const bytes = body as Readable;
        const { id, duplicate } = await inbox.storeFile({ ...query, tenant: key.tenant, bytes });
        await awaitFile(db, id, WAIT_MS);
        await leaveUnattended(db, id);
        const file = await findFile(db, id);
        if (file.refusal)
          throw new Refusal(file.refusal.code, file.refusal.message, { status: 422 });
        const status = file.status === "waiting" ? 202 : duplicate ? 200 : 201;
        return reply.code(status).header("location", `/v1/files/${id}`).send(present(file));
      },
    );
  });

  app.get(
    "/v1/files/:id",
    {
      config: { role: "read" },
      schema: {
        summary: "See how a file's import went",
        params: z.object({ id: z.string().regex(/^\d{1,15}$/) }),
      },
    },
    async ({ key, params }) => present(await findFile(db, Number(params.id), key.tenant)),
  );
}

function present({
  id,
  name,
  source,
  sha256,
  size,
  receivedAt,
  status,
  summary,
  refusal,
}: StoredFile) {
  return {
    id: `${id}`,
    name,
    source,
    sha256,
    size,
    received_at: new Date(receivedAt),
    status,
    summary,
    refusal,
  };
}
