{{- if and .Values.monitoring.enabled .Values.monitoring.rules }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s-dashboard" .Release.Name | quote }}
  labels: {{ toJson .Values.monitoring.dashboardLabels }}
data: {{- (.Files.Glob "dashboards/*.json").AsConfig | nindent 2 }}
{{- end }}
