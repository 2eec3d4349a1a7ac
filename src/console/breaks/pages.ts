import type { Service } from "../../service/service.ts";
import type { Site } from "../site.tsx";
import { addActing } from "./acting.ts";
import { addApprovalsPage } from "./approvals.tsx";
import { addBreakPage } from "./break.tsx";
import { addMatchPage } from "./match.tsx";
import { addQueuePage } from "./queue.tsx";

export function addBreakPages(site: Site, service: Service): void {
  addQueuePage(site, service);
  addBreakPage(site, service);
  addMatchPage(site, service);
  addApprovalsPage(site, service);
  addActing(site, service);
}
