# docs/deploy.md explains the set-ups in ci/. values.schema.json rejects unknown keys.

image:
  # Built from the Dockerfile, and pushed to a registry or loaded into the cluster.
  repository: quorum-gateway
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""

# Ignored with autoscaling. Several replicas need PostgreSQL in settings.audit.url, or settings.audit.enabled: false.
replicaCount: 1

# The gateway's settings file; see docs/settings.md. A change rolls the pods. The chart sets `host` and `port`.
# Helm sorts a map's keys, so policies whose `models` overlap are tried in alphabetical order.
settings:
  # How long a pod that was told to stop goes on taking requests, while its address is withdrawn everywhere.
  drain_delay_s: 10
  # How long its requests then get to finish. The pod's grace period follows from the two.
  drain_s: 600
  # upstreams:
  #   - url: https://api.openai.com/v1
  #     api_key: ${OPENAI_API_KEY}
  # keys:
  #   - {name: app, key: "${APP_KEY}"}
  # admin_token: ${ADMIN_TOKEN}
  # PostgreSQL, in place of SQLite on the volume below.
  # audit:
  #   url: ${DATABASE_URL}

# The volume for the records' SQLite file. It is left out with PostgreSQL, and when nothing is recorded.
persistence:
  # With false, the records go with the pod.
  enabled: true
  # At least twice settings.audit.max_bytes, in Gi.
  size: 4Gi
  # Empty means the cluster's default. SQLite needs a disk, and not a network file system.
  storageClass: ""
  # A ReadWriteOnce claim of your own, in place of the chart's.
  existingClaim: ""

# A Secret in the release's namespace. Its entries become variables, which `settings` names as ${NAME}.
# Pods read it as they start: after a change, run `helm upgrade` or `kubectl rollout restart`.
existingSecret: ""

# Further variables, such as OTEL_EXPORTER_OTLP_ENDPOINT or HTTPS_PROXY, in a container's own format.
extraEnv: []
# For a certificate authority's file, or other models.
extraVolumes: []
extraVolumeMounts: []

# For one worker, whose Python fills one core while the models use a part of a second; docs/performance.md has the sizing
# rule. Inference threads follow the CPU limit, and without one they follow the node's cores. The limit on memory covers
# a CPU on which the models fall back to fp32.
resources:
  requests:
    cpu: "1"
    memory: 1Gi
  limits:
    cpu: "2"
    memory: 2Gi

# The port opens once the models are loaded; this allows five minutes for that.
startupProbe:
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 150
readinessProbe:
  periodSeconds: 5
  timeoutSeconds: 5
  failureThreshold: 2
# Patient, since a restart loses every request in flight.
livenessProbe:
  periodSeconds: 20
  timeoutSeconds: 10
  failureThreshold: 6

# Both contexts apply to every pod of the chart, and meet the `restricted` Pod Security level.
# On OpenShift, set runAsUser, runAsGroup and fsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  # Otherwise each new pod would open the records' files to the group.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# An existing ServiceAccount, for a provider that takes the pod's identity. The Kubernetes API is never called.
serviceAccountName: ""
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

service:
  type: ClusterIP
  port: 8400
  # With a cloud load balancer, raise its idle timeout to 600 s here.
  annotations: {}

# What the Ingress and the HTTPRoute expose. /metrics is left out.
publicPaths: [/v1, /p, /openai, /score, /check]

ingress:
  enabled: false
  className: ""
  host: ""
  # A TLS Secret for the host.
  tlsSecret: ""
  # A call may take minutes, and a stream must not be buffered. Other controllers have their own names for these.
  annotations:
    nginx.ingress.kubernetes.io/proxy-read-timeout: "600"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "600"
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-body-size: 64m

httpRoute:
  enabled: false
  parentRefs: []
  hostnames: []
  timeout: 600s

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  # Of resources.requests.cpu. Requests begin to queue when a worker nears one full core.
  targetCPUUtilizationPercentage: 70

podDisruptionBudget:
  enabled: false
  maxUnavailable: 1

networkPolicy:
  enabled: false
  # Who may reach the gateway, as NetworkPolicy peers: add the ingress controller and Prometheus.
  # The default is every pod of the release's namespace.
  from:
    - podSelector: {}
  # Egress rules for upstreams, PostgreSQL, an external Redis and a trace collector. DNS and the bundled Redis are added.
  # Empty leaves egress open.
  egress: []

# The next two need the Prometheus Operator. `labels` are those that your Prometheus selects by.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  # The names of alerts to leave out; see docs/alerts.md.
  disabled: []
  # Where your copy of docs/alerts.md is served. Each alert links to its entry there.
  runbookUrl: docs/alerts.md

# A ConfigMap for Grafana's dashboard sidecar.
grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

# A small Redis for the cache and the keys' counts. It keeps nothing on disk: after a restart, running pods put their
# counts back.
# It is left out when settings.cache.url names an external one. With neither, each pod has a cache of its own.
redis:
  enabled: true
  image: redis:7.4-alpine
  # A Secret with the entry `password`, of letters and digits. Empty makes one, which upgrades keep.
  # Set it where the chart is rendered without a cluster, as Argo CD does: each rendering would make another.
  existingSecret: ""
  maxMemory: 128mb
  resources:
    requests:
      cpu: 50m
      memory: 64Mi
    limits:
      memory: 256Mi
