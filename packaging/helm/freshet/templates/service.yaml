apiVersion: v1
kind: Service
metadata:
  {{- include "freshet.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "freshet.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.httpPort }}
      targetPort: http
      appProtocol: {{ include "freshet.scheme" . }}
    {{- if .Values.grpc.enabled }}
    - name: grpc
      port: {{ .Values.grpc.port }}
      targetPort: grpc
      {{- /* A mesh would otherwise read TLS on a port of this name as plain gRPC. */}}
      appProtocol: {{ ternary "tls" "grpc" (eq (include "freshet.scheme" .) "https") }}
    {{- end }}
