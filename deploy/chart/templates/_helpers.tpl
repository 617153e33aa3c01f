{{/* A selector cannot change, and this one is that of release 0.2's files. */}}
{{- define "farpoint.selector" -}}
{app.kubernetes.io/name: {{ quote .Release.Name }}}
{{- end }}
