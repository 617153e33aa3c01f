apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ quote .Release.Name }}
spec:
  maxUnavailable: {{ toJson .Values.maxUnavailable }}
  selector:
    matchLabels: {{ include "farpoint.selector" . }}
