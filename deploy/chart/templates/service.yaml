# Headless, so that a client sees every replica and spreads its calls. A cluster IP would pin its
# one connection to one replica.
apiVersion: v1
kind: Service
metadata:
  name: {{ quote .Release.Name }}
spec:
  clusterIP: None
  selector: {{ include "farpoint.selector" . }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: {{ if .Values.tls.secret }}tls{{ else }}grpc{{ end }}}
    - {name: http, port: 8000, targetPort: http, appProtocol: http{{ if .Values.tls.secret }}s{{ end }}}
