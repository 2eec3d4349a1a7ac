import { fileURLToPath } from "node:url";
import { readMigrationFiles } from "drizzle-orm/migrator";
import type { Database } from "./database.ts";

const migrationsFolder = fileURLToPath(new URL("../../drizzle", import.meta.url));

export async function migrate(db: Database): Promise<void> {
  await db.transaction(async (tx) => {
    for (const migration of readMigrationFiles({ migrationsFolder })) {
      for (const statement of migration.sql) await tx.query(statement);
    }
  });
}
