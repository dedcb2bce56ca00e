# A total goes with AverageValue: the HPA asks for ceil(gpu_load / 70) replicas.
# freshet keda gpu_load --target inference --threshold 70 --config freshet.yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: 'inference'
spec:
  scaleTargetRef:
    name: 'inference'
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
        query: 'gpu_load'
        threshold: '70'
        ignoreNullValues: 'false'
