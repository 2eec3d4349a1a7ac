import assert from "node:assert/strict";
import { test } from "node:test";
import iso from "currency-codes";
import fc from "fast-check";
import { AMOUNT_MAX, formatAmount, parseAmount, rescale } from "../../src/money/amounts.ts";
import { exponentOf, isCurrency } from "../../src/money/currencies.ts";

test("exponents agree with an independent list of ISO 4217, which has metals and units besides", () => {
  const known = iso.data.filter(({ code }) => isCurrency(code));
  for (const { code, digits } of known) assert.equal(exponentOf(code), digits, code);
  for (const { code } of iso.data) assert.ok(isCurrency(code) || code.startsWith("X"), code);
});

test("every amount survives being written and read", () => {
  const amounts = fc.bigInt({ min: -AMOUNT_MAX, max: AMOUNT_MAX });
  fc.assert(
    fc.property(amounts, fc.constantFrom("JPY", "EUR", "KWD"), (amount, currency) => {
      assert.equal(parseAmount(formatAmount(amount, currency), currency), amount);
    }),
    { seed: 1 },
  );
});

test("an amount is never rounded or guessed", () => {
  assert.deepEqual(
    [parseAmount(".5", "EUR"), parseAmount("8.850", "EUR"), rescale(500n, 2, "ISK")],
    [50n, 885n, 5n],
  );
  for (const text of ["", ".", "1.005", "12..34", "1e3", "1,50", "92233720368547758.08"]) {
    assert.throws(() => parseAmount(text, "EUR"), { code: "bad_amount" }, text);
  }
});
