{{/* A release called freshet gives the name that `freshet keda` assumes. */}}
{{- define "freshet.name" -}}
{{ .Release.Name }}{{ if not (contains "freshet" .Release.Name) }}-freshet{{ end }}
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
{{- $config := include "freshet.config" . | fromYaml -}}
{{- if (($config.server).tls_config).cert_file }}https{{ else }}http{{ end -}}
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

{{/* The configuration, from either value, once it has passed the checks that only the chart can make. */}}
{{- define "freshet.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- include "freshet.dropEmptyLists" $config -}}
{{- with .Values.configFile -}}
  {{- if or $config.upstream (omit $config "upstream") -}}
    {{- fail "set either config or configFile, not both" -}}
  {{- end -}}
  {{- $config = fromYaml . -}}
  {{- with $config.Error }}{{ fail (printf "configFile: %s; give it with --set-file" .) }}{{ end -}}
  {{- include "freshet.dropEmptyLists" $config -}}
{{- end -}}
{{- range $key, $port := dict "listen" .Values.httpPort "grpc_listen" .Values.grpc.port -}}
  {{- $suffix := printf ":%d" (int $port) -}}
  {{- if not (get $config $key | default $suffix | toString | hasSuffix $suffix) -}}
    {{- fail (printf "%s has another port than the Service; remove it, or set httpPort or grpc.port" $key) -}}
  {{- end -}}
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
{{- toYaml $config -}}
{{- end }}
