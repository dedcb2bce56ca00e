apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "freshet.metadata" . | nindent 2 }}
data:
  {{- /* A file goes in as it is: Helm would read the tenant 007 as 7, and the label y as true. */}}
  {{- $text := .Values.configFile | default (include "freshet.config" .) }}
  {{- toYaml (dict "freshet.yaml" $text) | nindent 2 }}
