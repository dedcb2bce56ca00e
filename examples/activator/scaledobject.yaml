# The signal is a replica count already, so the threshold is 1.
# freshet keda app_replicas --target app-v1 --label revision=app-v1 --config freshet.yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: 'app-v1'
spec:
  scaleTargetRef:
    name: 'app-v1'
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
        query: 'app_replicas{revision="app-v1"}'
        threshold: '1'
        ignoreNullValues: 'false'
