# For `promtool test rules`. Each alert is quiet on a healthy series, and fires on a bad one.
rule_files: [../../ops/alerts.yml]
tests:
  - name: one server of two is enough
    interval: 1m
    input_series:
      - { series: 'up{job="freshdex", instance="a"}', values: 0x30 }
      - { series: 'up{job="freshdex", instance="b"}', values: 1x10 0x19 }
    alert_rule_test:
      - { alertname: FreshdexDown, eval_time: 10m }
      - alertname: FreshdexDown
        eval_time: 20m
        exp_alerts: &down
          - exp_labels: { job: freshdex, severity: critical }
            exp_annotations:
              summary: No metrics, so no other alert can fire. The server or the catalog is away.

  - name: a job that is not scraped at all
    interval: 1m
    input_series:
      - { series: 'up{job="other"}', values: 1x10 }
    alert_rule_test:
      - { alertname: FreshdexDown, eval_time: 10m, exp_alerts: *down }

  - name: a restart of Qdrant is no outage
    interval: 1m
    input_series:
      - { series: freshdex_index_up, values: 1 0 0 1x6 0x10 }
    alert_rule_test:
      - { alertname: FreshdexIndexDown, eval_time: 2m }
      - alertname: FreshdexIndexDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: Qdrant does not answer. }

  - name: the model fails once, and later for good
    interval: 1m
    input_series:
      - { series: 'freshdex_problems_total{reason="model_unavailable"}', values: 0 1x18 2+1x20 }
    alert_rule_test:
      - { alertname: FreshdexModelUnavailable, eval_time: 15m }
      - alertname: FreshdexModelUnavailable
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: Workers cannot use the embedding model. }

  - name: processes go
    interval: 1m
    input_series:
      - { series: freshdex_schedulers, values: 1x10 0x10 }
      - { series: 'freshdex_workers{step="fetch"}', values: 0x21 }
      - { series: 'freshdex_backlog{step="fetch"}', values: 0x21 }
      - { series: 'freshdex_workers{step="index"}', values: 2x10 0x10 }
      - { series: 'freshdex_backlog{step="index"}', values: 5x21 }
    alert_rule_test:
      - { alertname: FreshdexNoScheduler, eval_time: 10m }
      - { alertname: FreshdexNoWorker, eval_time: 10m }
      - alertname: FreshdexNoScheduler
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: No scheduler is running. }
      - alertname: FreshdexNoWorker
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, step: index }
            exp_annotations: { summary: "Pages wait for the index step, and no worker takes it." }

  - name: work stops moving
    interval: 1m
    input_series:
      - { series: freshdex_longest_step_seconds, values: 0+60x30 }
      - { series: freshdex_step_limit_seconds, values: 900x30 }
      - { series: freshdex_oldest_due_seconds, values: 0+60x120 }
    alert_rule_test:
      - { alertname: FreshdexStepStuck, eval_time: 15m }
      - { alertname: FreshdexFallingBehind, eval_time: 1h }
      - alertname: FreshdexStepStuck
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: A worker has been on one step for 25m 0s. }
      - alertname: FreshdexFallingBehind
        eval_time: 2h
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: Work has been due for 2h 0m 0s. }

  - name: changes slow down
    interval: 1m
    input_series:
      - { series: 'freshdex_searchable_seconds_bucket{le="600.0"}', values: 0+10x60 605+5x89 }
      - { series: 'freshdex_searchable_seconds_bucket{le="3600.0"}', values: 0+10x150 }
      - { series: 'freshdex_searchable_seconds_bucket{le="+Inf"}', values: 0+10x150 }
    alert_rule_test:
      - { alertname: FreshdexSlowToSearchable, eval_time: 1h }
      - alertname: FreshdexSlowToSearchable
        eval_time: 2h
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Over a tenth of changes take more than ten minutes to become searchable.

  - name: two servers make one alert, with one count
    interval: 1m
    input_series:
      - { series: 'freshdex_held_removals{source="docs", instance="a"}', values: 40x70 }
      - { series: 'freshdex_held_removals{source="docs", instance="b"}', values: 40x70 }
      - { series: 'freshdex_source_paused{source="blog", instance="a"}', values: 1x70 }
    alert_rule_test:
      - { alertname: FreshdexRemovalsHeld, eval_time: 10m }
      - { alertname: FreshdexSourcePaused, eval_time: 30m }
      - alertname: FreshdexRemovalsHeld
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, source: docs }
            exp_annotations: { summary: 40 held pages in docs wait for a decision. }
      - alertname: FreshdexSourcePaused
        eval_time: 70m
        exp_alerts:
          - exp_labels: { severity: warning, source: blog }
            exp_annotations: { summary: "The source blog is paused, so its pages are going stale." }

  - name: a webhook that fails for long
    interval: 1m
    input_series:
      - { series: 'freshdex_webhooks_failing{instance="a"}', values: 1x40 }
    alert_rule_test:
      - { alertname: FreshdexWebhookFailing, eval_time: 20m }
      - alertname: FreshdexWebhookFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: A webhook's receiver is not taking its changes. }

  - name: pages that were never live do not count as stale
    interval: 1m
    input_series:
      - { series: 'freshdex_pages{state="indexed"}', values: 95x70 75x70 }
      - { series: 'freshdex_pages{state="indexed", reason="timeout"}', values: 5x70 25x70 }
      - { series: 'freshdex_pages{state="rejected", reason="empty"}', values: 500x141 }
    alert_rule_test:
      - { alertname: FreshdexPagesGoingStale, eval_time: 70m }
      - alertname: FreshdexPagesGoingStale
        eval_time: 140m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: The last check of 25% of live pages went wrong. }

  - name: only the throttled way is named
    interval: 1m
    input_series:
      - { series: 'freshdex_requests_total{via="http"}', values: 0+100x60 }
      - { series: 'freshdex_throttled_total{via="http"}', values: 0+1x60 }
      - { series: 'freshdex_requests_total{via="browser"}', values: 0x60 }
      - { series: 'freshdex_throttled_total{via="browser"}', values: 0x60 }
      - { series: 'freshdex_requests_total{via="nstdata"}', values: 0+10x60 }
      - { series: 'freshdex_throttled_total{via="nstdata"}', values: 0+5x60 }
    alert_rule_test:
      - alertname: FreshdexThrottled
        eval_time: 1h
        exp_alerts:
          - exp_labels: { severity: warning, via: nstdata }
            exp_annotations: { summary: 50% of nstdata requests are throttled. }

  - name: a site's fault is not ours, and one of ours clears
    interval: 1m
    input_series:
      - { series: 'freshdex_problems_total{reason="timeout"}', values: 0+5x90 }
      - { series: 'freshdex_problems_total{reason="worker_lost"}', values: 0x5 1x84 }
    alert_rule_test:
      - alertname: FreshdexOwnFault
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, reason: worker_lost }
            exp_annotations: { summary: A step failed with worker_lost in the last hour. }
      - { alertname: FreshdexOwnFault, eval_time: 90m }
