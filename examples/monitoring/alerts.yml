# Prometheus alert rules for freshet, scraped under any job whose name contains "freshet".
# Check a change with: promtool test rules alerts_test.yml
groups:
  - name: freshet
    rules:
      - alert: FreshetDown
        expr: up{job=~".*freshet.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "freshet at {{ $labels.instance }} does not answer its scrapes."

      # A group that has no backend at all is left out: its workload may simply have been deleted.
      - alert: FreshetSignalRefused
        expr: >-
          count by (job, instance, signal) (
            freshet_signal_ok == 0
            and sum without (state) (freshet_signal_backends) > 0
          )
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.signal }} is refused for {{ $value }} of its groups, so their scalers hold."
          description: "Run: freshet explain {{ $labels.signal }}"

      # This is what scalers meet, so it also covers absent groups and guarded queries.
      - alert: FreshetAnswersRefused
        expr: rate(freshet_answers_total{outcome="refused"}[2m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "freshet at {{ $labels.instance }} keeps refusing a scaler's query."
          description: "The status page lists what is refused first, and the log has each cause."

      - alert: FreshetBackendsMissing
        expr: sum by (job, instance, signal) (freshet_signal_backends{state="missing"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.signal }} lacks samples from {{ $value }} of its backends."
          description: "Run: freshet explain {{ $labels.signal }}"

      - alert: FreshetUpstreamFailing
        expr: >-
          sum without (outcome) (rate(freshet_upstream_requests_total{outcome="failed"}[5m]))
          / sum without (outcome) (rate(freshet_upstream_requests_total[5m])) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of freshet's requests to its upstream fail."

      - alert: FreshetClockSkew
        expr: abs(freshet_upstream_clock_skew_seconds) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The clocks of freshet and its upstream differ by {{ $value }} s, which adds to ages."

      - alert: FreshetReloadRejected
        expr: freshet_config_ok == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "freshet at {{ $labels.instance }} rejected its new configuration, and runs the old one."

      # The other limits meet idle or ill-behaved callers, and cost no scaler its answer or its guard.
      - alert: FreshetLimitReached
        expr: >-
          increase(freshet_limit_exceeded_total{
            limit=~"signal_size|guarded_queries|guarded_series|connections|descriptors|upstream_queue"
          }[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "freshet at {{ $labels.instance }} has reached its limit on {{ $labels.limit }}."
