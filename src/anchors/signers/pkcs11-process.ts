// A process that answers one request to a PKCS#11 token, and is then ended by pkcs11.ts.
import pkcs11js from "pkcs11js";
import type { Pkcs11Settings } from "../settings.ts";

/** With a message, it asks for a signature; without, for the public key. Bytes are in hex. */
export type TokenRequest = Pkcs11Settings & { message?: string | undefined };
export type TokenAnswer = { bytes: string } | { error: string };

// From PKCS#11 3.0, which pkcs11js has no constants for.
const CKM_EDDSA = 0x1057;
const CKK_EC_EDWARDS = 0x40;
const KEY_BYTES = 32;
const SIGNATURE_BYTES = 64;

const api = new pkcs11js.PKCS11();

process.once("message", (request: TokenRequest) => process.send?.(answer(request)));

function answer(request: TokenRequest): TokenAnswer {
  try {
    api.load(request.library);
    api.C_Initialize();
    try {
      return { bytes: ask(logIn(request), request).toString("hex") };
    } finally {
      api.C_Finalize();
    }
  } catch (error) {
    return { error: (error as Error).message };
  }
}

function logIn({ token, pin }: TokenRequest): Buffer {
  const slots = api.C_GetSlotList(true);
  const slot = slots.find((each) => api.C_GetTokenInfo(each).label.trimEnd() === token);
  if (slot === undefined) throw new Error("no token has that label");
  const session = api.C_OpenSession(slot, pkcs11js.CKF_SERIAL_SESSION);
  api.C_Login(session, pkcs11js.CKU_USER, pin);
  return session;
}

function ask(session: Buffer, { label, message }: TokenRequest): Buffer {
  if (message === undefined) {
    const key = findKey(session, label, pkcs11js.CKO_PUBLIC_KEY);
    const [point] = api.C_GetAttributeValue(session, key, [{ type: pkcs11js.CKA_EC_POINT }]);
    // Some tokens wrap the point in a DER header.
    return point!.value.subarray(-KEY_BYTES);
  }
  const key = findKey(session, label, pkcs11js.CKO_PRIVATE_KEY);
  api.C_SignInit(session, { mechanism: CKM_EDDSA }, key);
  return api.C_Sign(session, Buffer.from(message, "hex"), Buffer.alloc(SIGNATURE_BYTES));
}

function findKey(session: Buffer, label: string, keyClass: number): Buffer {
  api.C_FindObjectsInit(session, [
    { type: pkcs11js.CKA_CLASS, value: keyClass },
    { type: pkcs11js.CKA_KEY_TYPE, value: CKK_EC_EDWARDS },
    { type: pkcs11js.CKA_LABEL, value: label },
  ]);
  const [key, another] = api.C_FindObjects(session, 2);
  api.C_FindObjectsFinal(session);
  if (key === undefined || another !== undefined) {
    throw new Error(`it must hold exactly one Ed25519 key pair with the label "${label}"`);
  }
  return key;
}
