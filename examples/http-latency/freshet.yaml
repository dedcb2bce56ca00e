# yaml-language-server: $schema=../../docs/freshet.schema.json
# Scale a web service on its request rate, and add replicas when its p95 latency rises anyway.
upstream:
  urls: [http://prometheus:9090]

signals:
  # The rate is taken for each series before the sum, so a restarted pod makes no dip.
  - name: http_rate
    input: rate(http_requests_total[1m])
    aggregation: sum
    by: [service]

  # Quantiles cannot be averaged. Add up the buckets of all pods first, keeping `le`.
  - name: http_duration_buckets
    input: rate(http_request_duration_seconds_bucket[1m])
    aggregation: sum
    by: [service, le]

  # With no requests a quantile is NaN, which is refused. The comparison drops the NaN, and `or`
  # puts 0 in its place, so an idle service can shrink. Lost pods are still refused.
  - name: http_p95
    expr: histogram_quantile(0.95, http_duration_buckets) >= 0 or 0 * http_rate
