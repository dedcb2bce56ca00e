{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "freshet.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "freshet.selector" . | nindent 6 }}
  endpoints:
    {{- /* Without honorLabels, a signal's `namespace` would become `exported_namespace`. */}}
    {{- $endpoint := dict "port" "http" "scheme" (include "freshet.scheme" .) "honorLabels" true }}
    {{- toYaml (list (mergeOverwrite $endpoint .Values.serviceMonitor.endpoint)) | nindent 4 }}
{{- end }}
