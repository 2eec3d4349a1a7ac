// RFC 3161: an outside authority's word that some bytes existed at a certain time.
import { hash, randomBytes, X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import * as asn1 from "asn1js";
import * as pki from "pkijs";
import { Refusal } from "../../platform/refusal.ts";
import type { TimestampSettings } from "../settings.ts";

const REQUEST_TIMEOUT_MS = 15_000;
const TIME_STAMPING_USAGE = "1.3.6.1.5.5.7.3.8";

/** Asks for a token over `message`, and checks it before it is relied on. */
export async function requestTimestamp(
  settings: TimestampSettings,
  message: Buffer,
): Promise<Buffer> {
  // The leading 1 keeps the integer positive and its encoding minimal.
  const nonce = new asn1.Integer({ valueHex: Buffer.concat([Buffer.of(1), randomBytes(16)]) });
  const request = new pki.TimeStampReq({
    version: 1,
    messageImprint: new pki.MessageImprint({
      hashAlgorithm: new pki.AlgorithmIdentifier({ algorithmId: pki.id_sha256 }),
      hashedMessage: new asn1.OctetString({ valueHex: hash("sha256", message, "buffer") }),
    }),
    nonce,
    certReq: true,
    ...(settings.policy !== undefined && { reqPolicy: settings.policy }),
  });
  const response = await fetch(settings.url, {
    method: "POST",
    headers: { "content-type": "application/timestamp-query" },
    body: Buffer.from(request.toSchema().toBER()),
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
  });
  const answer = await response.arrayBuffer();
  if (!response.ok) throw badTimestamp(`the authority answered ${response.status}`);
  const { status, timeStampToken } = pki.TimeStampResp.fromBER(answer);
  if (timeStampToken === undefined) {
    throw badTimestamp(`the authority refused the request, with status ${status.status}`);
  }

  const token = Buffer.from(timeStampToken.toSchema().toBER());
  const stamp = await checkTimestamp(token, message, settings.certificate);
  if (stamp.nonce?.toBigInt() !== nonce.toBigInt())
    throw badTimestamp("it answers another request");
  if (settings.policy !== undefined && stamp.policy !== settings.policy) {
    throw badTimestamp(`its policy is ${stamp.policy}`);
  }
  return token;
}

/** What a token says, once it is known to cover `message` and to come from under that root. */
export async function checkTimestamp(
  token: Buffer,
  message: Buffer,
  rootCertificatePath: string,
): Promise<pki.TSTInfo> {
  // A root that cannot be read says nothing against the token.
  const root = new X509Certificate(await readFile(rootCertificatePath));
  try {
    const content = pki.ContentInfo.fromBER(new Uint8Array(token)).content;
    const signed = new pki.SignedData({ schema: content });
    const { eContentType, eContent } = signed.encapContentInfo;
    // pkijs compares the imprint with the message only under this content type.
    if (eContentType !== pki.id_eContentType_TSTInfo || eContent === undefined) {
      throw new Error("it is not a time-stamp token");
    }
    const { signatureVerified, signerCertificate } = await signed.verify({
      signer: 0,
      data: new Uint8Array(message).buffer,
      trustedCerts: [pki.Certificate.fromBER(new Uint8Array(root.raw))],
      checkChain: true,
      extendedMode: true,
    });
    if (!signatureVerified || !signerCertificate) throw new Error("its signature is wrong");
    const { keyUsage } = new X509Certificate(Buffer.from(signerCertificate.toSchema().toBER()));
    if (!keyUsage?.includes(TIME_STAMPING_USAGE)) {
      throw new Error("its certificate is not for time-stamping");
    }
    return pki.TSTInfo.fromBER(eContent.getValue());
  } catch (error) {
    throw badTimestamp((error as Error).message);
  }
}

function badTimestamp(cause: string): Refusal {
  const message = `The time stamp cannot be used: ${cause}`;
  return new Refusal("bad_timestamp", message, { field: "anchors.timestamp" });
}
