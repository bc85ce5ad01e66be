# Every node reports the cluster's gauges, so they are joined with max. See docs/metrics.md.
groups:
  - name: jobclock
    rules:
      - alert: JobclockDown
        # Finds the targets by what they reported before, whatever their scrape job is called.
        # After a day of silence, only the alert itself still knows them.
        expr: >-
          up == 0 and on (job, instance) (
          last_over_time(jobclock_slots[1d])
          or last_over_time(ALERTS{alertname="JobclockDown"}[1d]))
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is down, or cannot reach its database."

      - alert: JobclockAbsent
        # A target that has left service discovery, or has never answered, is not found above.
        expr: absent(jobclock_slots)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No node of jobclock reports any metrics.

      - alert: JobclockPlanningBehind
        expr: max by (job) (jobclock_planning_lag_seconds) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Due times have waited {{ $value | humanizeDuration }} to become runs."

      - alert: JobclockNodeLost
        expr: max by (job) (jobclock_nodes{state="lost"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A node died or fell silent, and has not come back.

      - alert: JobclockSlotsFull
        expr: >-
          max by (job) (jobclock_queue_ready) > 0
          and max by (job) (jobclock_slots_busy) >= max by (job) (jobclock_slots)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} attempts wait, and no slot is free."

      - alert: JobclockRunsLate
        expr: >-
          histogram_quantile(0.95,
          sum by (job, le) (rate(jobclock_run_lateness_seconds_bucket[15m]))) > 60
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "One run in twenty starts {{ $value | humanizeDuration }} late, or more."

      - alert: JobclockRunsMissed
        # Runs are missed during an outage, so the first scrape after it already has the new count,
        # and increase() sees no rise. A count is old if it was the same before, with no restart.
        expr: >-
          sum by (job) (
          jobclock_runs_total{status=~"missed|lost"} > 0 unless (
          jobclock_runs_total{status=~"missed|lost"}
          == last_over_time(jobclock_runs_total{status=~"missed|lost"}[1d] offset 15m)
          unless time() - jobclock_runs_created < 15 * 60))
        labels: {severity: warning}
        annotations:
          summary: Runs were missed or lost.

      - alert: JobclockJobFailing
        expr: max by (job, job_name) (jobclock_job_failures) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }} is failing. Failed runs in a row: {{ $value }}."

      - alert: JobclockAlertsUndelivered
        # Alerts are given up after a day. None waits then, but the channel is still broken.
        expr: >-
          max by (job, channel) (jobclock_alerts_pending)
          and max by (job, channel) (jobclock_channel_failing) > 0
          and on (job, channel) (
          jobclock_alerts_pending > 0
          or ALERTS{alertname="JobclockAlertsUndelivered", alertstate="firing"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Alerts cannot be sent to the channel {{ $labels.channel }}. {{ $value }} wait."
