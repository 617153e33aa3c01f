{{- if .Values.monitoring.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ quote .Release.Name }}
  labels: {{ toJson .Values.monitoring.labels }}
spec:
  selector:
    matchLabels: {{ include "farpoint.selector" . }}
  # Gives job="farpoint", by which the rules know the servers.
  jobLabel: app.kubernetes.io/part-of
  # A scraper that does not authenticate lacks the series of drift and errors.
  podMetricsEndpoints:
    - interval: 15s
      {{- with .Values.tokenSecret }}
      authorization:
        credentials: {name: {{ quote . }}, key: token}
      {{- end }}
      {{- if not .Values.tls.secret }}
      port: metrics
      {{- else }}
      port: http
      scheme: https
      tlsConfig:
        serverName: {{ .Values.monitoring.serverName | default (printf "%s.%s.svc" .Release.Name .Release.Namespace) | quote }}
        ca:
          secret: {name: {{ quote .Values.tls.secret }}, key: ca.crt}
        {{- if .Values.tls.mutual }}
        {{- $client := required "with tls.mutual, Prometheus needs monitoring.clientSecret" .Values.monitoring.clientSecret }}
        cert:
          secret: {name: {{ quote $client }}, key: tls.crt}
        keySecret: {name: {{ quote $client }}, key: tls.key}
        {{- end }}
      {{- end }}
{{- end }}
