# docs/kubernetes.md is the guide. `image.repository`, `publicUrl` and `trustedProxies` have no default.

# Built from the Dockerfile. The servers run it, and so do users' pods unless `runners.image` names another.
image:
  repository: ""
  # The chart's appVersion, if empty.
  tag: ""
  pullPolicy: IfNotPresent
# Such as [{name: registry}]. Each must exist in the runners' namespace too.
imagePullSecrets: []

# Where people reach the service, such as https://agents.example.com. It may have a sub-path.
publicUrl: ""
# The networks that the Ingress controller calls from, such as [10.244.0.0/16]. Their X-Forwarded-For is believed.
trustedProxies: []

# Existing Secrets in the release's namespace. The chart makes none, so no secret passes through Helm.
secrets:
  # A postgres:// URL.
  database: { name: agentwire-database, key: url }
  # Signs logins, encrypts stored secrets and certifies runners. Back it up with the database.
  key: { name: agentwire-key, key: secret.key }
  # The first admin. Without a name, a server logs a set-up link.
  admin: { name: "", emailKey: email, passwordKey: password }
  # The bearer token for metrics, if they are enabled.
  metrics: { name: agentwire-metrics, key: token }

# More of config.yaml, as in docs/configuration.md. It becomes a ConfigMap: give secrets through `server.env`.
config: {}

server:
  replicas: 2
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1Gi }
  # A stopping replica goes on serving for `delay` seconds, until the Ingress has noticed. Requests then get `timeout`.
  drain: { delay: 5, timeout: 20 }
  # How many replicas a node drain may take at once.
  maxUnavailable: 1
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  podLabels: {}
  serviceAccountAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

runners:
  # The release's namespace with "-runners" after it, if empty. Servers may create pods there, so keep all else out.
  namespace: ""
  # Creates it, enforcing the `restricted` standard. It holds the users' homes, so `helm uninstall` leaves it.
  createNamespace: true
  # A whole reference, such as that of an image with your team's toolchains.
  image: ""
  # For each user.
  resources:
    requests: { cpu: 250m, memory: 512Mi }
    limits: { cpu: "4", memory: 8Gi }
  # The cluster's default class, if empty.
  storageClass: ""
  volumeSize: 20Gi
  tmpSize: 4Gi
  # A pod with nothing to do goes after this long. Its volume stays.
  idleSeconds: 900
  # An instance waits this long for its pod.
  startSeconds: 900
  labels: {}
  annotations: {}
  # Such as nodeSelector, tolerations or runtimeClassName.
  podSpec: {}
  # A ResourceQuota for all users together, such as {requests.memory: 200Gi, persistentvolumeclaims: "500"}.
  quota: {}

service:
  port: 80
  annotations: {}

# Its host and path are those of `publicUrl`. Sessions need not be sticky.
ingress:
  enabled: true
  className: ""
  # The certificate. The controller's default one, if empty.
  tlsSecret: ""
  # Other controllers ignore these. Give yours the same: long timeouts, and no buffering or limit on bodies.
  annotations:
    nginx.ingress.kubernetes.io/proxy-read-timeout: "86400"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "86400"
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"

# It has effect only if the cluster's network plugin enforces it.
networkPolicy:
  enabled: true
  # Peers that may call the servers, such as the Ingress controller's namespace. Anyone, if empty.
  ingressFrom: []
  # Users' pods reach DNS, and every address but these: private, shared and link-local ones, and clouds' metadata.
  # Add your cluster's own networks, if they are not among them.
  closedNetworks:
    - 10.0.0.0/8
    - 172.16.0.0/12
    - 192.168.0.0/16
    - 100.64.0.0/10
    - 169.254.0.0/16
    - 168.63.129.16/32
    - fc00::/7
    - fe80::/10
  # More egress rules for users' pods, such as one for an inner git host or model gateway.
  runnerEgress: []

metrics:
  enabled: false
  # Peers that may scrape. Anyone with the token, if empty.
  from: []
  # For the Prometheus operator.
  podMonitor:
    enabled: false
    labels: {}
