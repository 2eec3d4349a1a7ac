/** Jobs point at rows. PostgreSQL knows what is done, so a job may be lost or run twice. */
export interface Queues {
  /**
   * Asks for a job and returns at once, whatever state Redis is in. Requests with one `key`
   * collapse while the job waits; one made while it runs has it run again afterwards.
   */
  wake(queue: string, key: string, data: object): void;
  /** Runs a queue's jobs. One that throws is tried again with back-off. */
  work<Data>(queue: string, concurrency: number, run: (data: Data) => Promise<void>): void;
  /** Rejects, within a deadline, if jobs cannot be queued safely. */
  check(): Promise<void>;
  /** Lets running jobs finish. */
  close(): Promise<void>;
}
