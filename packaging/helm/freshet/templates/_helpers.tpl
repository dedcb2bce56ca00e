{{/* A release called freshet gives the name that `freshet keda` assumes. */}}
{{- define "freshet.name" -}}
{{- $name := .Release.Name -}}
{{- if not (contains "freshet" $name) }}{{ $name = printf "%s-freshet" $name }}{{ end -}}
{{- $name -}}
{{- end }}

{{- define "freshet.selector" -}}
app.kubernetes.io/name: freshet
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "freshet.metadata" -}}
name: {{ include "freshet.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "freshet.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
  helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{- define "freshet.scheme" -}}
{{- if ((.Values.config.server).tls_config).cert_file }}https{{ else }}http{{ end -}}
{{- end }}

{{/* Removes empty lists in place, at any depth. In values one means "none"; freshet refuses some. */}}
{{- define "freshet.dropEmptyLists" -}}
{{- $parent := . -}}
{{- if or (kindIs "map" .) (kindIs "slice" .) -}}
  {{- range $key, $value := . -}}
    {{- if and (kindIs "map" $parent) (kindIs "slice" $value) (empty $value) -}}
      {{- $_ := unset $parent $key -}}
    {{- else if $value -}}
      {{- include "freshet.dropEmptyLists" $value -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{- define "freshet.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- include "freshet.dropEmptyLists" $config -}}
{{- if or $config.listen $config.grpc_listen -}}
  {{- fail "remove listen and grpc_listen from config; set listenHost, httpPort and grpc instead" -}}
{{- end -}}
{{- if not (or ($config.upstream).urls $config.remote_write) -}}
  {{- fail "config.upstream.urls is required: the Prometheus to read" -}}
{{- end -}}
{{- if and (not ($config.upstream).urls) (gt (int .Values.replicaCount) 1) -}}
  {{- fail "a Service would give each replica only part of the remote writes; set replicaCount to 1" -}}
{{- end -}}
{{- $access := toYaml (pick $config "upstream" "server") -}}
{{- if regexMatch "(?m)^[ -]*(password|credentials|bearer_tokens|secrets):" $access -}}
  {{- fail "config goes into a ConfigMap and must hold no secret; list a Secret in secrets, and name its file" -}}
{{- end -}}
{{- $_ := set $config "listen" (printf "%s:%d" .Values.listenHost (int .Values.httpPort)) -}}
{{- if .Values.grpc.enabled -}}
  {{- $_ := set $config "grpc_listen" (printf "%s:%d" .Values.listenHost (int .Values.grpc.port)) -}}
{{- end -}}
{{- toYaml $config -}}
{{- end }}
