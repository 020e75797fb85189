# Prometheus alerts for Sentinel. Fit the thresholds to your own traffic.
groups:
  - name: sentinel
    rules:
      - alert: SentinelDown
        expr: up{job="sentinel"} == 0 or sentinel_database_up == 0
        for: 1m
        annotations: {summary: "A server or its database does not answer. Calls through it are refused."}
      - alert: SentinelConfigurationRefused
        expr: sentinel_configuration_stale == 1
        for: 2m
        annotations: {summary: "The old rules are still in force, and a restart would fail. Run: sentinel status"}
      - alert: SentinelAuditNotSealed
        expr: max(sentinel_oldest_unsealed_seconds) > 30
        for: 2m
        annotations: {summary: "Audit records are not being sealed into the chain."}
      - alert: SentinelUnknownOutcome
        expr: max(sentinel_unknown_calls) > 0
        for: 15m
        annotations: {summary: "A call may or may not have run, and a person must check."}
      - alert: SentinelApprovalWaiting
        expr: max(sentinel_oldest_pending_seconds) > 1800
        annotations: {summary: "An approval has waited for half an hour."}
      - alert: SentinelToolSuspended
        expr: increase(sentinel_audit_records_total{kind="tool.suspended"}[10m]) > 0
        annotations: {summary: "An upstream changed a tool's definition."}
      - alert: SentinelUpstreamDown
        expr: sum by (tool) (rate(sentinel_decisions_total{rule="upstream-unavailable"}[5m])) > 0
        for: 5m
        annotations: {summary: "Calls to {{ $labels.tool }} are denied, because its upstream does not answer."}
      - alert: SentinelTurningAway
        expr: sum by (instance) (rate(sentinel_requests_total{status="429"}[5m])) > 1
        for: 10m
        annotations: {summary: "Callers get 429s: one is flooding, a tool hangs, or the server is too small."}
      - alert: SentinelSlowDecisions
        expr: histogram_quantile(0.99, sum by (le) (rate(sentinel_decision_seconds_bucket[5m]))) > 0.5
        for: 10m
        annotations: {summary: "Verdicts are slow. Look at the scans' times, the event loop's lag and the database."}
      - alert: SentinelProcessesDying
        expr: increase(sentinel_processes_replaced_total[15m]) > 2
        annotations: {summary: "Processes keep being replaced. The log says how they ended."}
      - alert: SentinelNoWorker
        expr: max(sentinel_due_jobs) > 0
        for: 1h
        annotations: {summary: "Verification or webhooks are not keeping up."}
