import type { Finding } from "../breaks/finding.ts";

/** What `inspectAnchors` and `findAnchorMismatches` find between them. */
export const ANCHOR_KINDS = [
  "anchor_mismatch",
  "anchor_untrusted",
  "anchor_missing",
  "anchor_copy_differs",
  "anchor_overdue",
  "anchors_unseen",
  "ledger_replaced",
] as const;

type Kind = (typeof ANCHOR_KINDS)[number] | "chain_broken" | "anchor_refused";

/** Chains and anchors span every tenant, so their breaks go to the operator's own. */
export function historyFinding(
  kind: Kind,
  about: Pick<Finding, "subject" | "summary"> & Partial<Pick<Finding, "severity" | "evidence">>,
): Finding {
  return { tenant: "default", kind, severity: "page", evidence: {}, ...about };
}
