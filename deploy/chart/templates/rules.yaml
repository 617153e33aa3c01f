{{- if and .Values.monitoring.enabled .Values.monitoring.rules }}
{{- $groups := list }}
{{- range list "recording" "alerting" }}
{{- $rules := $.Files.Get (printf "prometheus/%s_rules.yml" .) | fromYaml }}
{{- $groups = required "the chart's link to deploy/prometheus is broken" $rules.groups | concat $groups }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ quote .Release.Name }}
  labels: {{ toJson .Values.monitoring.labels }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
