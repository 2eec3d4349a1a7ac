import type { Service } from "../service/service.ts";
import type { Api } from "./api.ts";
import { addBulkRoute, addCommandRoutes } from "./command-routes.ts";
import { addReportRoutes } from "./report-routes.ts";

export function addLedgerRoutes(app: Api, { ledger }: Pick<Service, "ledger">): void {
  addCommandRoutes(app, ledger);
  addBulkRoute(app, ledger);
  addReportRoutes(app, ledger);
}
