import type { Service } from "../../service/service.ts";
import { Page } from "../kit/layout.tsx";
import type { Site } from "../site.tsx";

export function addOverviewPage(site: Site, _service: Service): void {
  site.page("/", { section: "Overview" }, () => <Page title="Overview" />);
}
