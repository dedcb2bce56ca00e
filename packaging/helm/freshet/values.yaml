image:
  # Required. No image is published: build the Dockerfile and push it to your registry.
  repository: ""
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicaCount: 2

# freshet's configuration. The chart overrides `listen` and `grpc_listen`, and omits empty lists.
# Running pods apply a change without a restart.
config:
  upstream:
    # Required, unless `remote_write` is on.
    urls: []
  signals: []
# A file to use unchanged, in place of `config`: --set-file configFile=freshet.yaml
configFile: ""

# Secrets to mount, by name. In `config`, a key of one is the file /etc/freshet/secrets/NAME/KEY.
secrets: []

# Empty for every IPv4 address. Use "[::]" in an IPv6 cluster.
listenHost: ""
# Of both the pods and the Service.
httpPort: 9490
grpc:
  # KEDA's external scaler.
  enabled: true
  port: 9491

# How long a pod goes on serving after it is told to stop, while it is removed from the endpoints.
preStopSeconds: 5

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

serviceMonitor:
  # Needs the Prometheus Operator.
  enabled: false
  labels: {}
  # Further keys of the endpoint, such as `interval`, `authorization` and `tlsConfig`.
  endpoint: {}

networkPolicy:
  enabled: false
  # Who may connect, as NetworkPolicy peers. The release's own namespace always may.
  from:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: keda
  # NetworkPolicy rules that reach the upstream. With any, only they and DNS are allowed out.
  egress: []

# Memory grows with the series that signals read, so there is no limit unless you set one.
resources:
  requests:
    cpu: 50m
    memory: 128Mi

podAnnotations: {}
podLabels: {}
# Where the platform assigns IDs, as OpenShift does, set the last three to null.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# If empty, replicas prefer different nodes.
topologySpreadConstraints: []
