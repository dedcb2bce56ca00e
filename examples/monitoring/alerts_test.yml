# Each alert stays quiet for a healthy series and for a brief fault, and fires for a lasting one.
rule_files: [alerts.yml]
tests:
  - name: down
    interval: 1m
    input_series:
      - {series: 'up{job="freshet", instance="a"}', values: 1 0 0 0}
      - {series: 'up{job="pods", instance="b"}', values: 0x3}
    alert_rule_test:
      - {alertname: FreshetDown, eval_time: 2m}
      - alertname: FreshetDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: freshet, instance: a}
            exp_annotations: {summary: freshet at a does not answer its scrapes.}

  - name: refused and missing
    interval: 1m
    input_series:
      - {series: 'freshet_signal_ok{signal="queue", model="lost"}', values: 1 0x11}
      - {series: 'freshet_signal_backends{signal="queue", model="lost", state="missing"}', values: 0 3x11}
      - {series: 'freshet_signal_ok{signal="queue", model="sound"}', values: 1x12}
      - {series: 'freshet_signal_backends{signal="queue", model="sound", state="fresh"}', values: 2x12}
      - {series: 'freshet_signal_ok{signal="queue", model="deleted"}', values: 0x12}
      - {series: 'freshet_signal_backends{signal="queue", model="deleted", state="fresh"}', values: 0x12}
    alert_rule_test:
      - {alertname: FreshetSignalRefused, eval_time: 2m}
      - alertname: FreshetSignalRefused
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, signal: queue}
            exp_annotations:
              summary: queue is refused for 1 of its groups, so their scalers hold.
              description: "Run: freshet explain queue"
      - {alertname: FreshetBackendsMissing, eval_time: 10m}
      - alertname: FreshetBackendsMissing
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, signal: queue}
            exp_annotations:
              summary: queue lacks samples from 3 of its backends.
              description: "Run: freshet explain queue"

  - name: answers and upstream
    interval: 1m
    input_series:
      - {series: 'freshet_answers_total{instance="a", outcome="refused"}', values: 0+4x10}
      - {series: 'freshet_answers_total{instance="b", outcome="refused"}', values: 0 4x9}
      - {series: 'freshet_answers_total{instance="b", outcome="passed"}', values: 0+4x10}
      - {series: 'freshet_upstream_requests_total{instance="a", outcome="failed"}', values: 0+60x10}
      - {series: 'freshet_upstream_requests_total{instance="a", outcome="answered"}', values: 0+60x10}
      - {series: 'freshet_upstream_requests_total{instance="b", outcome="failed"}', values: 0+1x10}
      - {series: 'freshet_upstream_requests_total{instance="b", outcome="answered"}', values: 0+60x10}
    alert_rule_test:
      - {alertname: FreshetAnswersRefused, eval_time: 4m}
      - alertname: FreshetAnswersRefused
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, outcome: refused}
            exp_annotations:
              summary: freshet at a keeps refusing a scaler's query.
              description: The status page lists what is refused first, and the log has each cause.
      - {alertname: FreshetUpstreamFailing, eval_time: 4m}
      - alertname: FreshetUpstreamFailing
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: 50% of freshet's requests to its upstream fail.}

  - name: clock, configuration and limits
    interval: 1m
    input_series:
      - {series: 'freshet_upstream_clock_skew_seconds{instance="a"}', values: -30x10}
      - {series: 'freshet_upstream_clock_skew_seconds{instance="b"}', values: 2x10}
      - {series: 'freshet_config_ok{instance="a"}', values: 1 0x9}
      - {series: 'freshet_limit_exceeded_total{instance="a", limit="guarded_queries"}', values: 0x4 1x5}
      - {series: 'freshet_limit_exceeded_total{instance="a", limit="idle_time"}', values: 0+9x10}
    alert_rule_test:
      - {alertname: FreshetClockSkew, eval_time: 9m}
      - alertname: FreshetClockSkew
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The clocks of freshet and its upstream differ by 30 s, which adds to ages.
      - {alertname: FreshetReloadRejected, eval_time: 5m}
      - alertname: FreshetReloadRejected
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: freshet at a rejected its new configuration, and runs the old one.
      - {alertname: FreshetLimitReached, eval_time: 4m}
      - alertname: FreshetLimitReached
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, limit: guarded_queries}
            exp_annotations: {summary: freshet at a has reached its limit on guarded_queries.}
