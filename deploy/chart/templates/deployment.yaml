{{- if and .Values.tls.mutual (not .Values.tls.secret) }}
{{- fail "tls.mutual needs tls.secret" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ quote .Release.Name }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- else }}
  {{- /* Left out of a running Deployment, the number would fall to 1. */}}
  {{- with lookup "apps/v1" "Deployment" .Release.Namespace .Release.Name }}
  replicas: {{ .spec.replicas }}
  {{- end }}
  {{- end }}
  # A new pod is in the name's addresses, which DNS may cache for 30 s, before the next old one goes.
  minReadySeconds: 35
  selector:
    matchLabels: {{ include "farpoint.selector" . }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {{ quote .Release.Name }}
        app.kubernetes.io/part-of: farpoint
    spec:
      automountServiceAccountToken: false
      # The server reads FARPOINT_* variables, which a service's links would add to.
      enableServiceLinks: false
      # More than --drain-delay and --drain-timeout together.
      terminationGracePeriodSeconds: 30
      securityContext: {{ toJson .Values.podSecurityContext }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ include "farpoint.selector" . }}
      containers:
        - name: farpoint
          image: {{ quote .Values.image }}
          env:
            - {name: FARPOINT_HTTP_LISTEN, value: "0.0.0.0:8000"}
            - {name: FARPOINT_DRAIN_DELAY, value: "5"}
            - {name: FARPOINT_DRAIN_TIMEOUT, value: "20"}
          args:
            - serve
            - /models
            - --threads={{ .Values.threads }}
            {{- if .Values.tokenSecret }}
            - --token-file=/token/token
            {{- end }}
            {{- if .Values.tls.secret }}
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            {{- end }}
            {{- if .Values.tls.mutual }}
            - --tls-client-ca=/tls/ca.crt
            {{- end }}
            {{- if .Values.logClaim }}
            - --log-rows=/log
            {{- end }}
            {{- /* Kubernetes would expand $(NAME), and reads $$ as $. */}}
            {{- range .Values.extraArgs }}
            - {{ replace "$" "$$" . | toJson }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: http, containerPort: 8000}
            - {name: metrics, containerPort: 9464}
          # Plain HTTP, so the probes work whatever TLS and token the other ports ask for.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
            {{- if .Values.tokenSecret }}
            - {name: token, mountPath: /token, readOnly: true}
            {{- end }}
            {{- if .Values.tls.secret }}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- end }}
            {{- if .Values.logClaim }}
            - {name: log, mountPath: /log}
            {{- end }}
      volumes:
        {{- $claim := dict "persistentVolumeClaim" (dict "claimName" .Values.modelClaim "readOnly" true) }}
        - {{ default $claim .Values.modelVolume | merge (dict "name" "models") | toJson }}
        {{- with .Values.tokenSecret }}
        - {name: token, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with .Values.tls.secret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with .Values.logClaim }}
        - {name: log, persistentVolumeClaim: {claimName: {{ quote . }}}}
        {{- end }}
