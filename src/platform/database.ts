import { setTimeout as sleep } from "node:timers/promises";
import { drizzle, type NodePgDatabase } from "drizzle-orm/node-postgres";
import pg from "pg";
import { openPool, type PoolOptions } from "./pool.ts";

/** Somewhere to run SQL: the pool, or one open transaction. */
export interface Sql {
  /** For set-based SQL. Statements are never named, so nothing depends on session state. */
  query<Row = never>(text: string, values?: unknown[]): Promise<Row[]>;
  /** For ordinary queries. */
  orm: NodePgDatabase;
}

export interface Database extends Sql {
  /**
   * READ COMMITTED. `work` runs again after a lost race, so it must have no other effects, and it is
   * cut off if it leaves the database waiting for 15 seconds.
   */
  transaction<T>(work: (tx: Sql) => Promise<T>): Promise<T>;
  /** Read-only, with every statement seeing the same committed state. */
  snapshot<T>(work: (tx: Sql) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** Thrown inside a transaction whose reads went stale, to have it start again. */
export class LostRace extends Error {}

const BEGIN = "begin isolation level read committed";
// Frees the locks of a process that has frozen. The embedded database does that by itself.
// Its other transactions must give up waiting first, or each in turn would hold the locks as long.
const BEGIN_GUARDED = `${BEGIN}; set local idle_in_transaction_session_timeout = '15s';
  set local lock_timeout = '5s'`;
const ATTEMPTS_MAX = 10;
// Serialization failure, deadlock, lock not available, unique violation.
const RACE_STATES = new Set(["40001", "40P01", "55P03", "23505"]);

// A date would become local midnight and a timestamp would lose its microseconds.
const TEXT_TYPES = new Set<number>([pg.types.builtins.DATE, pg.types.builtins.TIMESTAMPTZ]);
const types: pg.CustomTypesConfig = {
  getTypeParser: (oid, format) =>
    TEXT_TYPES.has(oid) ? String : pg.types.getTypeParser(oid, format),
};

/** The SQLSTATE of a failed statement; drizzle keeps it on the cause. */
export function sqlState(error: unknown): string | undefined {
  if (error instanceof pg.DatabaseError) return error.code;
  return error instanceof Error ? sqlState(error.cause) : undefined;
}

export function sqlOn(client: pg.Pool | pg.PoolClient | pg.Client): Sql {
  let orm: NodePgDatabase | undefined;
  return {
    query: async (text, values) => (await client.query({ text, values, types })).rows,
    get orm() {
      return (orm ??= drizzle({ client, casing: "snake_case" }));
    },
  };
}

export function connectDatabase(url: string, options: PoolOptions = {}): Database {
  const { pool, close } = openPool(url, options);

  async function once<T>(begin: string, work: (tx: Sql) => Promise<T>): Promise<T> {
    const client = await pool.connect();
    let broken = false;
    try {
      await client.query(begin);
      const result = await work(sqlOn(client));
      const { command } = await client.query("commit");
      if (command !== "COMMIT") throw new Error("the transaction failed and was rolled back");
      return result;
    } catch (error) {
      await client.query("rollback").catch(() => (broken = true));
      throw error;
    } finally {
      client.release(broken);
    }
  }

  return Object.assign(sqlOn(pool), {
    async transaction<T>(work: (tx: Sql) => Promise<T>): Promise<T> {
      for (let attempt = 1; ; attempt += 1) {
        try {
          return await once(options.ensureRunning ? BEGIN : BEGIN_GUARDED, work);
        } catch (error) {
          const raced = error instanceof LostRace || RACE_STATES.has(sqlState(error) ?? "");
          if (!raced || attempt === ATTEMPTS_MAX) throw error;
          await sleep(Math.random() * 2 ** attempt);
        }
      }
    },
    snapshot: <T>(work: (tx: Sql) => Promise<T>) =>
      once("begin isolation level repeatable read, read only", work),
    close,
  });
}
