apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "freshet.metadata" . | nindent 2 }}
data:
  freshet.yaml: |
    {{- include "freshet.config" . | nindent 4 }}
