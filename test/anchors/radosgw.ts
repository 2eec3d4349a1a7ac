import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { eventually } from "../support/eventually.ts";
import { freePort, needs, scratchFolder, spawnTied } from "../support/servers.ts";

export const needsRadosgw = needs("radosgw", "radosgw-admin", "ceph-mon", "ceph-osd", "ceph");

/** Ceph's S3 gateway, on a cluster of one monitor and one in-memory disk, all on loopback. */
export async function startRadosgw() {
  const folder = scratchFolder();
  const [monitorPort, port] = [await freePort(), await freePort()];
  const [fsid, monitor] = [randomUUID(), `[v2:127.0.0.1:${monitorPort}]`];
  const conf = join(folder, "ceph.conf");
  const settings = {
    fsid,
    mon_host: monitor,
    public_addr: "127.0.0.1",
    cluster_addr: "127.0.0.1",
    auth_cluster_required: "none",
    auth_service_required: "none",
    auth_client_required: "none",
    ms_mon_client_mode: "crc",
    run_dir: folder,
    crash_dir: folder,
    admin_socket: '""',
    log_file: join(folder, "$name.log"),
    mon_cluster_log_file: join(folder, "cluster.log"),
    mon_data: join(folder, "mon"),
    mon_data_avail_crit: 0,
    osd_data: join(folder, "osd"),
    rgw_data: folder,
    osd_objectstore: "memstore",
    osd_pool_default_size: 1,
    osd_pool_default_pg_num: 1,
    osd_pool_default_pgp_num: 1,
    osd_crush_chooseleaf_type: 0,
    paxos_propose_interval: 0.02,
    paxos_min_wait: 0.01,
    rgw_frontends: `beast endpoint=127.0.0.1:${port}`,
    rgw_thread_pool_size: 8,
  };
  const lines = Object.entries(settings).map(([name, value]) => `${name} = ${value}\n`);
  writeFileSync(conf, `[global]\n${lines.join("")}`);
  const run = (program, ...args) => promisify(execFile)(program, ["-c", conf, ...args]);
  const start = (program, ...args) => spawnTied(program, ["-c", conf, "-f", ...args]).unref();

  const map = join(folder, "monmap");
  await run("monmaptool", "--create", "--addv", "a", monitor, "--fsid", fsid, map);
  await run("ceph-mon", "--mkfs", "-i", "a", "--monmap", map);
  start("ceph-mon", "-i", "a");
  const disk = randomUUID();
  await run("ceph", "osd", "new", disk);
  mkdirSync(join(folder, "osd"));
  await run("ceph-osd", "-i", "0", "--mkfs", "--osd-uuid", disk);
  start("ceph-osd", "-i", "0");

  const credentials = { access_key_id: "tester", secret_access_key: "tester-secret" };
  const user = ["--uid=tester", "--display-name=Tester"];
  const keys = [`--access-key=tester`, `--secret=${credentials.secret_access_key}`];
  await run("radosgw-admin", "user", "create", ...user, ...keys);
  start("radosgw");
  const endpoint = `http://127.0.0.1:${port}`;
  await eventually(async () => (await fetch(endpoint)).ok);
  return { endpoint, credentials };
}
