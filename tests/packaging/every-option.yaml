# Values that turn on all that the chart has.
image: {repository: registry.example/freshet, tag: "1.10", pullPolicy: Always}
imagePullSecrets: [{name: registry}]
replicaCount: 3
listenHost: "[::]"
httpPort: 8490
grpc: {port: 8491}
preStopSeconds: 10
secrets: [prometheus, freshet.tls]
config:
  remote_write: true
  upstream:
    urls: [https://prometheus-0:9090, https://prometheus-1:9090]
    authorization: {credentials_file: /etc/freshet/secrets/prometheus/token}
    http_headers:
      X-Scope-OrgID: {values: [team], files: []}
  server:
    tls_config:
      cert_file: /etc/freshet/secrets/freshet.tls/tls.crt
      key_file: /etc/freshet/secrets/freshet.tls/tls.key
      client_ca_file: /etc/freshet/secrets/freshet.tls/ca.crt
    bearer_tokens: []
    basic_auth_users: []
  limits: {series_per_signal: 5000000}
  signals:
    - name: queue
      input: waiting{namespace="prod",path=~"/{{ .+ }}"}
      aggregation: sum
      by: []
      backend: []
      min_coverage: 0
podDisruptionBudget: {maxUnavailable: 34%}
serviceMonitor:
  enabled: true
  labels: {release: prometheus}
  endpoint: {interval: 15s}
networkPolicy:
  enabled: true
  egress:
    - to: [{podSelector: {matchLabels: {app.kubernetes.io/name: prometheus}}}]
      ports: [{port: 9090}]
resources: {limits: {memory: 1Gi}}
podAnnotations: {team: platform}
podLabels: {tier: scaling}
priorityClassName: system-cluster-critical
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: dedicated, operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: spot, operator: DoesNotExist}]}]
topologySpreadConstraints:
  - topologyKey: topology.kubernetes.io/zone
    maxSkew: 1
    whenUnsatisfiable: DoNotSchedule
    labelSelector: {matchLabels: {tier: scaling}}
