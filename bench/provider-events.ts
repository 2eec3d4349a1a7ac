// What the webhook benchmark sends for each provider: a captured payment of its own in every
// request, signed as the provider signs, and padded to the size of a real Stripe event.
import { simulate, SIMULATORS } from "../test/providers/simulation.ts";
import { stepsOf, story } from "../test/providers/stories.ts";

const EVENT_BYTES = 1800;
const USERS = 1000;

export const PROVIDER_LOADS = Object.fromEntries(
  SIMULATORS.map((simulator) => [simulator.name, () => startLoad(simulator)]),
);

/**
 * Starts the provider's mock API in this process: PayPal's certificate and GoCardless's amounts
 * come from it. Each request makes one posting. Timed signatures stay fresh for five minutes.
 */
async function startLoad(simulator) {
  const world = await simulate(simulator, { limitEvery: Infinity });
  return {
    source: world.settings,
    close: world.api.close,
    request(index: number) {
      const told = story("paid", { key: `${index}`, user: `u${index % USERS}`, fee: 0 });
      world.stories.set(told.key, told);
      const [event] = simulator.events(stepsOf(told).at(-1));
      const description = "x".repeat(EVENT_BYTES - JSON.stringify(event).length);
      return world.sign({ ...event, description });
    },
  };
}
