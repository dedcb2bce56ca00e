# minReplicaCount can be 0 because the signal says `absent: zero`.
# freshet keda router_demand --target worker --label service=worker --threshold 5 --trigger external-push --config freshet.yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: 'worker'
spec:
  scaleTargetRef:
    name: 'worker'
  minReplicaCount: 0
  # While freshet refuses to answer, keep the replicas that there are.
  fallback:
    failureThreshold: 3
    replicas: 1
    behavior: currentReplicasIfHigher
  triggers:
    - type: external-push
      metricType: AverageValue
      metadata:
        scalerAddress: 'freshet.monitoring.svc:9491'
        query: 'router_demand{service="worker"}'
        threshold: '5'
