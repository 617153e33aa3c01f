# Three replicas that read one model directory. Supply the image of deploy/Dockerfile, and a volume
# claim named farpoint-models that several nodes can mount.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: farpoint
spec:
  replicas: 3
  # A new pod is in the name's addresses, which DNS may cache for 30 s, before the next old one goes.
  minReadySeconds: 35
  selector:
    matchLabels: {app.kubernetes.io/name: farpoint}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels: {app.kubernetes.io/name: farpoint}
    spec:
      automountServiceAccountToken: false
      # The server reads FARPOINT_* variables, which a service's links would add to.
      enableServiceLinks: false
      # More than --drain-delay and --drain-timeout together.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: farpoint}
      containers:
        - name: farpoint
          image: farpoint:0.2.0
          args: [serve, /models, --threads=2, --drain-delay=5, --drain-timeout=20]
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          # Plain HTTP, so the probes work whatever TLS and token the gRPC port asks for.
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
          # Callers can make the server hold 800 MiB (--max-memory); the rest is for the models.
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: farpoint-models, readOnly: true}
---
# Headless, so that a client sees every replica and spreads its calls. A cluster IP would pin its
# one connection to one replica.
apiVersion: v1
kind: Service
metadata:
  name: farpoint
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: farpoint}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: farpoint
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: farpoint}
