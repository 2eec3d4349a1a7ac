import type { Service } from "../service/service.ts";
import { addOverviewPage } from "./overview/overview.tsx";
import type { Site } from "./site.tsx";

/** The navigation follows this order. */
export function addPages(site: Site, service: Service): void {
  addOverviewPage(site, service);
  // breaks, approvals
  // accounts, reports, close
  // files, events, anchors
  // go-live
}
