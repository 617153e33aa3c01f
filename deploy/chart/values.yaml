# The image of deploy/Dockerfile, in your registry.
image: farpoint:0.3.0
imagePullSecrets: []

# The model directory: a claim that several nodes can mount, or else any volume's source, such as
# {nfs: {server: files, path: /models}}.
modelClaim: farpoint-models
modelVolume: {}
# A claim for the log of rows, which user 10001 can write. The replicas share it.
logClaim: ""

# A Secret with the `token` that callers must send. With "", they need none.
tokenSecret: farpoint
tls:
  # A Secret with `tls.crt` and `tls.key`. Monitoring and mutual TLS need `ca.crt` too.
  secret: ""
  # Whether callers need a certificate from that `ca.crt`.
  mutual: false

replicas: 3
autoscaling:
  enabled: false
  minReplicas: 3
  maxReplicas: 10
  # Of the CPU request.
  cpuPercent: 70
# How many replicas may be evicted at once.
maxUnavailable: 1

threads: 2
# More flags of `farpoint serve`.
extraArgs: []
# Callers can make the server hold 800 MiB (--max-memory); the rest is for the models.
resources:
  requests: {cpu: "2", memory: 1Gi}
  limits: {memory: 2Gi}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  seccompProfile: {type: RuntimeDefault}
nodeSelector: {}
tolerations: []

# For the Prometheus Operator and Grafana's sidecar, as kube-prometheus-stack installs them.
monitoring:
  enabled: false
  # Its Prometheus selects only what has the name of its own Helm release.
  labels: {release: kube-prometheus-stack}
  # Whether to add the rules and the dashboard. They serve all releases, so only one should.
  rules: true
  dashboardLabels: {grafana_dashboard: "1"}
  # With TLS: a name in the servers' certificate. The default is RELEASE.NAMESPACE.svc.
  serverName: ""
  # With mutual TLS: a Secret with Prometheus's own `tls.crt` and `tls.key`.
  clientSecret: ""
