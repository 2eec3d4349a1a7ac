import { createPublicKey, verify } from "node:crypto";

/** An Ed25519 key, wherever it is kept. */
export interface Signer {
  /** The 32 bytes of the public key, in hex. */
  publicKey: string;
  sign(message: Buffer): Promise<Buffer>;
}

export function isSignedBy(publicKey: string, message: Buffer, signature: Buffer): boolean {
  const x = Buffer.from(publicKey, "hex").toString("base64url");
  const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
  return verify(null, message, key, signature);
}
