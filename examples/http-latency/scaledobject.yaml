# The HPA follows whichever trigger asks for more replicas. The first one comes from:
# freshet keda http_rate --target web --label service=web --threshold 50 --config freshet.yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: 'web'
spec:
  scaleTargetRef:
    name: 'web'
  # With no pod the signal is refused, and the fallback would wake the workload.
  minReplicaCount: 1
  # While freshet refuses to answer, keep the replicas that there are.
  fallback:
    failureThreshold: 3
    replicas: 1
    behavior: currentReplicasIfHigher
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: 'http://freshet.monitoring.svc:9490'
        query: 'http_rate{service="web"}'
        threshold: '50'
        ignoreNullValues: 'false'
    # Latency is a level, not a total: under Value the HPA multiplies the replicas by p95 / 0.5.
    - type: prometheus
      metricType: Value
      metadata:
        serverAddress: 'http://freshet.monitoring.svc:9490'
        query: 'http_p95{service="web"}'
        threshold: '0.5'
        ignoreNullValues: 'false'
