# Example alert rules for Rota. They assume that the schedulers of one installation are scraped
# under the job name `rota`. docs/monitoring.md describes the metrics.
groups:
  - name: rota
    rules:
      - alert: RotaHasNoLeader
        expr: absent(rota_leader{job="rota"} == 1)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No scheduler leads, so no job fires.

      - alert: RotaSchedulerDown
        expr: up{job="rota"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'The scheduler {{ $labels.instance }} does not answer.'

      - alert: RotaCannotCommit
        expr: rota_storage_failing == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} cannot use its database. Its log has the cause.'

      - alert: RotaHasNoExecutors
        expr: rota_executors{state="online"} == 0 and on (instance) rota_jobs > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: There are jobs, and no executor is online.

      # A new leader counts what the outage cost before it is first scraped, and increase() misses
      # a counter that it never saw at zero. So all that a leader this new has counted is recent.
      - record: instance:rota_epoch:new
        expr: rota_epoch unless rota_epoch == last_over_time(rota_epoch[1d] offset 10m)

      - alert: RotaSkipsDueTimes
        expr: |
          sum by (reason) (
            increase(rota_skips_total{reason=~"misfire|no_executor|overload|queue_full|restored"}[10m]) > 0
            or rota_skips_total{reason=~"misfire|no_executor|overload|queue_full|restored"} > 0
              and on (instance) instance:rota_epoch:new
          )
        labels: { severity: warning }
        annotations:
          summary: 'Due times are being skipped ({{ $labels.reason }}).'

      - alert: RotaLosesRuns
        expr: |
          sum(
            increase(rota_runs_total{outcome="lost"}[10m]) > 0
            or rota_runs_total{outcome="lost"} > 0 and on (instance) instance:rota_epoch:new
          )
        labels: { severity: warning }
        annotations:
          summary: Executors have gone away while running jobs.

      - alert: RotaRunsStartLate
        expr: histogram_quantile(0.99, sum by (le) (rate(rota_lateness_seconds_bucket[5m]))) > 5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One run in a hundred starts over 5 s late.

      - alert: RotaBacklogIsOld
        expr: rota_backlog_age_seconds > 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A requested fire has been due for over an hour. `rota backlog list` shows why.

      - alert: RotaCommitsAreSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(rota_commit_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One commit in a hundred takes over 250 ms.
