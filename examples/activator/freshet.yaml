# yaml-language-server: $schema=../../docs/freshet.schema.json
# An activator holds requests in front of pods, and each pod's queue proxy reports its own.
upstream:
  urls: [http://prometheus:9090]

signals:
  - name: app_replicas
    input: concurrent_requests
    # A request that the activator has passed on is in flight in both places. Count it once.
    subtract: proxied_concurrent_requests
    aggregation: sum
    by: [revision]
    # Follow the mean of the last minute...
    window: 60s
    replicas:
      target: 10
      # ...unless 6 seconds show twice the target. Then follow those, and never scale down.
      panic_window: 6s
      panic_threshold: 2
      # The activator is a backend but not a replica, so the pods are counted apart.
      current: ready_pods
