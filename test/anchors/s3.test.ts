import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { before, describe, test } from "node:test";
import { S3 } from "@aws-sdk/client-s3";
import { formatAnchor } from "../../src/anchors/anchor.ts";
import { anchorSettings } from "../../src/anchors/settings.ts";
import { freePort } from "../support/servers.ts";
import { backUp, kindsOf, startHistory } from "./history.ts";
import { needsRadosgw, startRadosgw } from "./radosgw.ts";

describe("anchors in S3", needsRadosgw, () => {
  let gateway, s3;
  before(async () => {
    gateway = await startRadosgw();
    const { access_key_id: accessKeyId, secret_access_key: secretAccessKey } = gateway.credentials;
    s3 = new S3({
      endpoint: gateway.endpoint,
      credentials: { accessKeyId, secretAccessKey },
      region: "us-east-1",
      forcePathStyle: true,
      requestChecksumCalculation: "WHEN_REQUIRED",
    });
  });

  async function startInBucket(ObjectLockEnabledForBucket = true) {
    const Bucket = randomUUID();
    await s3.createBucket({ Bucket, ObjectLockEnabledForBucket });
    const history = await startHistory({ store: { type: "s3", bucket: Bucket, ...gateway } });
    await history.post(3);
    const objectOf = ({ statement }) => ({
      Bucket,
      Key: `anchors/${statement.ledger}/${`${statement.number}`.padStart(12, "0")}.json`,
    });
    return { ...history, objectOf };
  }

  test("a bucket without Object Lock is refused", async () => {
    await assert.rejects((await startInBucket(false)).seal(), { code: "bucket_not_locked" });
  });

  test("an anchor is locked in COMPLIANCE mode, and cannot be deleted", async () => {
    const history = await startInBucket();
    const object = history.objectOf((await history.seal()).anchor);
    const { Retention } = await s3.getObjectRetention(object);
    assert.equal(Retention.Mode, "COMPLIANCE");
    assert.ok(Retention.RetainUntilDate > Date.now() + 2556 * 86_400_000);
    const { VersionId } = await s3.headObject(object);
    const deletion = s3.deleteObject({ ...object, VersionId, BypassGovernanceRetention: true });
    await assert.rejects(deletion, { name: "AccessDenied" });
  });

  test("neither a newer version nor a delete marker hides an anchor", async () => {
    const history = await startInBucket();
    const first = (await history.seal()).anchor;
    const windBack = await backUp(history.db);
    await history.post(1);
    const object = history.objectOf((await history.seal()).anchor);
    await windBack();

    const hidings = [
      () => s3.putObject({ ...object, Body: formatAnchor(first) }),
      () => s3.deleteObject(object),
    ];
    for (const hide of hidings) {
      await hide();
      const verdict = await history.verify();
      assert.equal(verdict.anchor.number, 2);
      assert.deepEqual(kindsOf(verdict.findings), ["page anchor_mismatch"]);
      assert.equal((await history.seal()).anchor, undefined);
    }
  });

  test("a prefix belongs to one ledger", async () => {
    const first = await startInBucket();
    await first.seal();
    const second = await startHistory(first.raw);
    assert.deepEqual(kindsOf((await second.seal()).findings), ["page ledger_replaced"]);
  });

  test("an outage is a notice, and pages once the anchor is overdue", async () => {
    const history = await startInBucket();
    await history.seal();
    assert.deepEqual(await history.inspect(), []);
    const store = { ...history.raw.store, endpoint: `http://127.0.0.1:${await freePort()}` };
    const away = anchorSettings.parse({ ...history.raw, store });
    assert.deepEqual(await history.inspect(0, away), ["notice anchors_unseen"]);
    assert.deepEqual(await history.inspect(151, away), [
      "notice anchors_unseen",
      "page anchor_overdue",
    ]);
  });
});
