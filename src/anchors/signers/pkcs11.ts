import pkcs11js from "pkcs11js";
import { Refusal } from "../../platform/refusal.ts";
import type { Pkcs11Settings } from "../settings.ts";
import type { Signer } from "./signer.ts";

// From PKCS#11 3.0, which pkcs11js has no constants for.
const CKM_EDDSA = 0x1057;
const CKK_EC_EDWARDS = 0x40;
const KEY_BYTES = 32;
const SIGNATURE_BYTES = 64;

interface Session {
  api: pkcs11js.PKCS11;
  handle: Buffer;
}

/** The private key never leaves the token. */
export function openPkcs11(settings: Pkcs11Settings): Signer {
  const point = inSession(settings, (session) => {
    const key = findKey(session, settings.label, pkcs11js.CKO_PUBLIC_KEY);
    const wanted = [{ type: pkcs11js.CKA_EC_POINT }];
    return session.api.C_GetAttributeValue(session.handle, key, wanted)[0]!.value;
  });
  return {
    // Some tokens wrap the point in a DER header.
    publicKey: point.subarray(-KEY_BYTES).toString("hex"),
    sign: async (message) =>
      inSession(settings, (session) => {
        const key = findKey(session, settings.label, pkcs11js.CKO_PRIVATE_KEY);
        session.api.C_SignInit(session.handle, { mechanism: CKM_EDDSA }, key);
        return session.api.C_Sign(session.handle, message, Buffer.alloc(SIGNATURE_BYTES));
      }),
  };
}

/** A session for each use: one kept between hourly signatures would not survive an HSM's restart. */
function inSession<T>(settings: Pkcs11Settings, work: (session: Session) => T): T {
  const api = new pkcs11js.PKCS11();
  try {
    api.load(settings.library);
    api.C_Initialize();
    try {
      const slot = api
        .C_GetSlotList(true)
        .find((each) => api.C_GetTokenInfo(each).label.trimEnd() === settings.token);
      if (slot === undefined) throw new Error("no token has that label");
      const handle = api.C_OpenSession(slot, pkcs11js.CKF_SERIAL_SESSION);
      api.C_Login(handle, pkcs11js.CKU_USER, settings.pin);
      return work({ api, handle });
    } finally {
      api.C_Finalize();
    }
  } catch (error) {
    const message = `The PKCS#11 token "${settings.token}" cannot sign: ${(error as Error).message}`;
    throw new Refusal("bad_signer", message, { field: "anchors.signer" });
  }
}

function findKey({ api, handle }: Session, label: string, keyClass: number): Buffer {
  api.C_FindObjectsInit(handle, [
    { type: pkcs11js.CKA_CLASS, value: keyClass },
    { type: pkcs11js.CKA_KEY_TYPE, value: CKK_EC_EDWARDS },
    { type: pkcs11js.CKA_LABEL, value: label },
  ]);
  const [key, another] = api.C_FindObjects(handle, 2);
  api.C_FindObjectsFinal(handle);
  if (key === undefined || another !== undefined) {
    throw new Error(`it must hold exactly one Ed25519 key pair with the label "${label}"`);
  }
  return key;
}
