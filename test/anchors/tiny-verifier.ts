// A verifier that follows "Formats" in docs/audit.md, and imports nothing from tallyhook.
import assert from "node:assert/strict";
import { createHash, createPublicKey, verify } from "node:crypto";

const sha256 = (...parts) =>
  parts.reduce((h, part) => h.update(part), createHash("sha256")).digest();
const bytes = (hex) => Buffer.from(hex, "hex");
const field = (value) => (value === null ? "-" : `${Buffer.byteLength(`${value}`)}:${value}`);
const HEADER = `tenant chain phase key correlation booked actor hold_id closes_hold reverses_id
  source reference batch expires_at recorded_at effective_at`.split(/\s+/);

export function preimage(previous, t) {
  const entries = t.entries.flatMap((e) => [e.account, e.currency, e.kind, e.debit]);
  const header = HEADER.map((name) => t[name]);
  const body = [
    1,
    ...header,
    t.metadata.length,
    ...t.metadata.flat(),
    t.entries.length,
    ...entries,
  ];
  return previous + t.id + field(t.sequence) + t.fingerprint + body.map(field).join("");
}

export function leaf({ chain, sequence, hash }) {
  return bytes(
    chain.toString(16).padStart(4, "0") + sequence.toString(16).padStart(16, "0") + hash,
  );
}

export function root(leaves) {
  if (leaves.length <= 1) return leaves.length === 0 ? sha256() : sha256(bytes("00"), leaves[0]);
  let split = 1;
  while (split * 2 < leaves.length) split *= 2;
  return sha256(bytes("01"), root(leaves.slice(0, split)), root(leaves.slice(split)));
}

/** Gives the statement's digest. */
export function checkSignature({ statement, signature }, key) {
  const signed = Buffer.from(JSON.stringify(statement, Object.keys(statement).sort()));
  const der = { key: bytes(`302a300506032b6570032100${key}`), format: "der", type: "spki" };
  assert.equal(statement.key, key);
  assert.ok(verify(null, signed, createPublicKey(der), bytes(signature)));
  return sha256(signed).toString("hex");
}

/** Gives the number of transactions. */
export function verifyBundle(text, key) {
  const [header, ...lines] = text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  const heads = Array.from({ length: 64 }, (_, chain) => ({
    chain,
    sequence: 0,
    hash: "0".repeat(64),
  }));
  let [added, digest, count] = [[], undefined, 0];
  for (const { transaction: t, anchor } of lines) {
    if (t) {
      assert.equal(t.sequence, heads[t.chain].sequence + 1);
      assert.equal(t.hash, sha256(preimage(heads[t.chain].hash, t)).toString("hex"));
      added.push(leaf((heads[t.chain] = t)));
      continue;
    }
    const { statement } = anchor;
    if (digest) assert.equal(statement.previous, digest);
    else assert.equal(statement.number, statement.epoch_start);
    assert.equal(statement.heads_root, root(heads.map(leaf)).toString("hex"));
    assert.equal(statement.added_root, root(added).toString("hex"));
    [added, digest, count] = [[], checkSignature(anchor, key), count + added.length];
  }
  assert.equal(lines.at(-1).anchor.statement.number, header.last);
  return count;
}

export function verifyProof(proof, key) {
  const t = proof.transaction;
  assert.equal(t.hash, sha256(preimage(proof.previous_hash, t)).toString("hex"));
  const climb = (node, { side, hash }) =>
    sha256(bytes("01"), ...(side === "left" ? [bytes(hash), node] : [node, bytes(hash)]));
  const top = proof.path.reduce(climb, root([leaf(t)]));
  assert.equal(top.toString("hex"), proof.statement.added_root);
  checkSignature(proof, key);
}
