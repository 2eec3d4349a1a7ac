// A ledger with no shards, locks or batches, which shares no code with the real one.
import assert from "node:assert/strict";

export const WALLETS = ["liability:a", "liability:b"];
export const GROUPED = ["liability:g1", "liability:g2"];
export const POOL = "liability:pool";
export const SPENDERS = [...WALLETS, ...GROUPED, POOL];

/** Runs accepted commands one after another, asserting that each was allowed at its turn. */
export function createModel() {
  const posted = new Map();
  const holds = new Map();
  const add = (account, amount) => posted.set(account, (posted.get(account) ?? 0) + amount);
  const available = (account) =>
    [...holds.values()].reduce(
      (rest, { from, amount }) => rest - (from === account ? amount : 0),
      posted.get(account) ?? 0,
    );

  function pay({ from, to, amount }) {
    add(from, -amount);
    add(to, amount);
  }

  function apply(command, id) {
    if (command.entries) {
      const [{ account: from, amount }, { account: to }] = command.entries;
      if (command.type === "hold") holds.set(id, { from, to, amount });
      else pay({ from, to, amount });
    } else {
      const hold = holds.get(command.hold_id);
      assert.ok(hold, "a hold was closed twice");
      if (command.type === "post") pay({ ...hold, amount: command.amount });
      hold.amount -= command.amount ?? 0;
      if (command.final !== false || hold.amount <= 0) holds.delete(command.hold_id);
    }
    for (const account of [...WALLETS, POOL]) assert.ok(available(account) >= 0, "overdraft");
    assert.ok(available(GROUPED[0]) + available(GROUPED[1]) >= 0, "write skew");
  }

  return { apply, available, posted: (account) => posted.get(account) };
}
