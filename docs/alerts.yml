# Prometheus rules for tallyhook. They watch what tallyhook cannot page about itself: that it is
# running, checking and able to reach its pagers. Drift is paged directly, so it has no rule here.
# Every web process reports the same figures from the database, hence the `max`.
groups:
  - name: tallyhook
    rules:
      - alert: TallyhookDown
        expr: absent(tallyhook_transactions)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No web process answers, or none can read the database. Run `tallyhook doctor`.
          runbook: docs/runbook.md#database_unreachable
      - alert: TallyhookChecksStopped
        expr: time() - max(tallyhook_last_run_timestamp_seconds) > 15 * 60
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The checks have not finished for 20 minutes. Is the scheduler running?
          runbook: docs/runbook.md#check_failed
      - alert: TallyhookPageUndelivered
        expr: max(tallyhook_pages_undelivered) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A pager has not accepted a page. Run `tallyhook status`.
          runbook: docs/reconciliation.md#pages
      - alert: TallyhookInboxBehind
        expr: time() - min by (source) (tallyhook_inbox_oldest_timestamp_seconds) > 5 * 60
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.source }} has work that has waited over five minutes."
          runbook: docs/runbook.md#inbox_stuck
      - alert: TallyhookAnchorOld
        expr: time() - max(tallyhook_last_anchor_timestamp_seconds) > 90 * 60
        for: 70m
        labels: { severity: warning }
        annotations:
          summary: History is not being anchored. Is the verifier running?
          runbook: docs/runbook.md#anchor_overdue
      - alert: TallyhookServerErrors
        expr: sum by (route) (rate(tallyhook_http_request_duration_seconds_count{status=~"5.."}[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.route }} keeps failing. The web process's log says why."
          runbook: docs/deployment.md
      - alert: TallyhookReplicationSlotBehind
        expr: max by (slot) (tallyhook_replication_slot_lag_bytes) > 1e9
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The slot {{ $labels.slot }} holds over 1 GB of log, which can fill the disk."
          runbook: docs/streams.md
