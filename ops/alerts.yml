# Prometheus rules for Freshdex. docs/alerts.md says what to do for each.
#
# Every `freshdex serve` reports the whole installation, so the rules take the maximum over
# instances and never their sum.
groups:
  - name: freshdex
    rules:
      - alert: FreshdexDown
        expr: max without (instance) (up{job="freshdex"}) == 0 or absent(up{job="freshdex"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No metrics, so no other alert can fire. The server or the catalog is away.

      - alert: FreshdexIndexDown
        expr: max without (instance) (freshdex_index_up) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Qdrant does not answer.

      - alert: FreshdexModelUnavailable
        expr: >-
          max without (instance, reason)
          (increase(freshdex_problems_total{reason="model_unavailable"}[5m])) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Workers cannot use the embedding model.

      - alert: FreshdexNoScheduler
        expr: max without (instance) (freshdex_schedulers) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No scheduler is running.

      - alert: FreshdexNoWorker
        expr: >-
          max without (instance) (freshdex_workers) == 0
          and max without (instance) (freshdex_backlog) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Pages wait for the {{ $labels.step }} step, and no worker takes it.

      - alert: FreshdexStepStuck
        expr: max without (instance) (freshdex_longest_step_seconds > freshdex_step_limit_seconds)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A worker has been on one step for {{ $value | humanizeDuration }}.

      - alert: FreshdexFallingBehind
        expr: max without (instance) (freshdex_oldest_due_seconds) > 3600
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Work has been due for {{ $value | humanizeDuration }}.

      - alert: FreshdexSlowToSearchable
        expr: >-
          histogram_quantile(0.9,
          max without (instance) (rate(freshdex_searchable_seconds_bucket[30m]))) > 600
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Over a tenth of changes take more than ten minutes to become searchable.

      - alert: FreshdexRemovalsHeld
        expr: max without (instance) (freshdex_held_removals) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} held pages in {{ $labels.source }} wait for a decision."

      - alert: FreshdexSourcePaused
        expr: max without (instance) (freshdex_source_paused) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: The source {{ $labels.source }} is paused, so its pages are going stale.

      - alert: FreshdexWebhookFailing
        expr: max without (instance) (freshdex_webhooks_failing) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: A webhook's receiver is not taking its changes.

      # An indexed page with a reason is live, but its last check did not get through.
      - alert: FreshdexPagesGoingStale
        expr: >-
          max without (instance) (
          sum without (state, reason) (freshdex_pages{state="indexed", reason!=""})
          / sum without (state, reason) (freshdex_pages{state="indexed"})) > 0.1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: The last check of {{ $value | humanizePercentage }} of live pages went wrong.

      - alert: FreshdexThrottled
        expr: >-
          max without (instance)
          (rate(freshdex_throttled_total[30m]) / rate(freshdex_requests_total[30m])) > 0.1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.via }} requests are throttled."

      - alert: FreshdexOwnFault
        expr: >-
          max without (instance) (increase(freshdex_problems_total{
          reason=~"worker_lost|internal_error|bad_vector|write_refused"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: A step failed with {{ $labels.reason }} in the last hour.
