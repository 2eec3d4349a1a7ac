/** Periodic work. Each period runs once, however many schedulers there are. */
export interface Duty {
  /** Unique and stable: the last period run is stored under it. */
  name: string;
  /** Five fields, or six with seconds first, in UTC. */
  cron: string;
  run(): Promise<void>;
}
