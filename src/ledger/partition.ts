export const PARTITION_COUNT = 64;

/** FNV-1a (32 bits) of the UTF-8 bytes. It picks the chain, a hot account's shard and the lane. */
export function partitionOf(tenant: string, correlation: string): number {
  const bytes = Buffer.from(tenant + correlation);
  let hash = 0x811c9dc5;
  for (let index = 0; index < bytes.length; index += 1) {
    hash = Math.imul(hash ^ bytes[index]!, 0x01000193);
  }
  return (hash >>> 0) % PARTITION_COUNT;
}
