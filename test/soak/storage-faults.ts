// Each fault is counted only once it is seen to have happened.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { withDeadline } from "../../src/platform/deadline.ts";
import { eventually } from "../support/eventually.ts";
import { queryOnce } from "../support/postgres-server.ts";

/** Long enough for every client that was turned away to try again. */
const RETRIES_MS = 1500;

export async function flushRedis({ deployment: { redis }, count }) {
  await eventually(async () => /^:[1-9]/.test(await redis.command("dbsize")));
  assert.equal(await redis.flush(), "+OK\r\n");
  count("flush Redis");
}

export async function freezeRedis({ deployment: { redis }, count, random }) {
  redis.freeze();
  try {
    await assert.rejects(withDeadline(1000 + random(2000), "a ping", redis.command("ping")));
  } finally {
    redis.thaw();
  }
  count("freeze Redis");
}

export async function restartPostgres({ deployment, count, random }) {
  const { primary } = deployment.database;
  const startedAt = () => queryOnce(primary.url(), "select pg_postmaster_start_time()");
  const before = await startedAt();
  await primary.kill();
  await sleep(random(1000));
  await primary.start();
  assert.notDeepEqual(await startedAt(), before);
  count("restart PostgreSQL");
}

/** The ways in which a primary is lost. Each ends with the standby running. */
const LOSSES = {
  "the primary dies": ({ primary }) => primary.kill(),

  /** Its connections stay open and silent, as when a machine drops off the network. */
  "the primary freezes": ({ primary }) => primary.freeze(),

  /** After its restart it shows commits that the standby never got. */
  async "the primary restarts alone and dies"({ primary, standby }) {
    await standby.kill();
    const waiting = "select from pg_stat_activity where wait_event = 'SyncRep'";
    await eventually(async () => (await queryOnce(primary.url(), waiting)).length > 1);
    await primary.restart();
    await sleep(RETRIES_MS);
    await primary.kill();
    await standby.start();
  },
};

export async function failOver({ deployment, count, seed }) {
  const { database } = deployment;
  const losses = Object.entries(LOSSES);
  const [name, lose] = losses[seed % losses.length];
  const timeline = async () => {
    const text = "select left(pg_walfile_name(pg_current_wal_lsn()), 8) as timeline";
    return (await queryOnce(database.primary.url(), text))[0].timeline;
  };
  const before = await timeline();
  await lose(database);
  await database.promote();
  assert.notEqual(await timeline(), before);
  count(`failover: ${name}`);
}
