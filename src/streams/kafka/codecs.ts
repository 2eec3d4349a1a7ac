import { createRequire } from "node:module";
import { decompress as decompressZstd } from "fzstd";
import kafkajs from "kafkajs";

/** kafkajs reads only gzip by itself, and the producer chooses the compression. */
export function registerCodecs(): void {
  const { CompressionCodecs: codecs, CompressionTypes: types } = kafkajs;
  // It has no types.
  codecs[types.Snappy] = createRequire(import.meta.url)("kafkajs-snappy");
  codecs[types.LZ4] = () => ({
    // A native module, which only those who meet LZ4 need to be able to load.
    decompress: async (bytes: Buffer) => (await import("lz4-napi")).decompressFrame(bytes),
  });
  codecs[types.ZSTD] = () => ({
    decompress: async (bytes: Buffer) => Buffer.from(decompressZstd(bytes)),
  });
}
