// What happens to payments, in no provider's words, and the balances that it must end in.

export const FATES = [
  "paid",
  "cancelled",
  "declined",
  "refunded",
  "refund_failed",
  "charged_back",
  "dispute_won",
  "returned",
] as const;

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

/** Amounts are euro cents. */
export interface Story {
  key: string;
  user: string;
  fate: (typeof FATES)[number];
  amount: number;
  fee: number;
  refund: number;
  atMs: number;
}

/** One step of a story. `gross` is set where the provider's balance moves. */
export interface Step extends Story {
  step: string;
  gross?: number;
}

export interface Payout {
  key: string;
  amount: number;
  atMs: number;
  /** The steps that it carries. */
  steps: Step[];
}

const STEPS = {
  paid: ["authorised", "captured"],
  cancelled: ["authorised", "cancelled"],
  declined: ["declined"],
  refunded: ["authorised", "captured", "refunded"],
  refund_failed: ["authorised", "captured", "refunded", "refund_failed"],
  charged_back: ["authorised", "captured", "withdrawn"],
  dispute_won: ["authorised", "captured", "withdrawn", "reinstated"],
  returned: ["authorised", "captured", "returned"],
};

export function story(fate: Story["fate"], fields: Partial<Story> = {}): Story {
  const atMs = Math.floor(Date.now() / HOUR_MS) * HOUR_MS - 5 * DAY_MS;
  return { key: "1", user: "ana", fate, amount: 5000, fee: 95, refund: 1200, atMs, ...fields };
}

/** A story's steps, a day apart. */
export function stepsOf(told: Story): Step[] {
  const { amount, refund } = told;
  const gross = {
    captured: amount,
    refunded: -refund,
    refund_failed: refund,
    withdrawn: -amount,
    reinstated: amount,
    returned: -amount,
  };
  return STEPS[told.fate].map((step, day) => ({
    ...told,
    step,
    atMs: told.atMs + day * DAY_MS,
    gross: gross[step],
    fee: step === "captured" ? told.fee : 0,
  }));
}

/** What the payer has paid in the end. */
export function keptOf({ fate, amount, refund }: Story): number {
  if (fate === "refunded") return amount - refund;
  return ["paid", "refund_failed", "dispute_won"].includes(fate) ? amount : 0;
}

export function feeOf({ fate, fee }: Story): number {
  return fate === "cancelled" || fate === "declined" ? 0 : fee;
}

export function payoutOf(key: string, steps: Step[], atMs: number): Payout {
  const moving = steps.filter(({ gross }) => gross !== undefined);
  const amount = moving.reduce((total, { gross, fee }) => total + gross - fee, 0);
  return { key, amount, atMs, steps: moving };
}

export function seededRandom(seed: number) {
  let state = seed;
  return (below: number) =>
    Math.floor(((state = (state * 48_271) % 2_147_483_647) / 2_147_483_647) * below);
}

export function shuffled<T>(items: T[], random: (below: number) => number): T[] {
  return items
    .map((item) => ({ item, place: random(1e9) }))
    .sort((one, other) => one.place - other.place)
    .map(({ item }) => item);
}

export const major = (cents: number) => (cents / 100).toFixed(2);
export const iso = (atMs: number) => new Date(atMs).toISOString();
export const clock = (atMs: number) => iso(atMs).slice(0, 19).replace("T", " ");
