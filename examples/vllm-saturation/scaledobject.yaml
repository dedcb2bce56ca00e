# One ScaledObject for each model. The signal is 100 for each replica needed.
# freshet keda llm_saturation --target llama --label model_name=llama --config freshet.yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: 'llama'
spec:
  scaleTargetRef:
    name: 'llama'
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
        query: 'llm_saturation{model_name="llama"}'
        threshold: '100'
        ignoreNullValues: 'false'
