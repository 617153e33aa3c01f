# Scraping, for a cluster with the Prometheus Operator.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: farpoint
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: farpoint}
  # Gives job="farpoint", by which the rules know the servers.
  jobLabel: app.kubernetes.io/name
  podMetricsEndpoints:
    - {port: metrics, interval: 15s}
