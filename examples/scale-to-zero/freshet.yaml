# yaml-language-server: $schema=../../docs/freshet.schema.json
# A router queues requests while the workload has no pod, and its queue wakes the workload.
upstream:
  urls: [http://prometheus:9090]

# KEDA's external-push trigger hears of the first request at once, without waiting for a poll.
# In a cluster, listen on 0.0.0.0 so that KEDA can connect.
grpc_listen: 127.0.0.1:9491

signals:
  - name: router_demand
    input: router_queued_requests
    aggregation: sum
    by: [service]
    # The router has no series for an idle service, and that means 0. A router that is down, or
    # a Prometheus that is, still gives a refusal.
    absent: zero
