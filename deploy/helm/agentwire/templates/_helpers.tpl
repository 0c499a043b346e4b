{{- define "agentwire.name" -}}
{{- if contains .Chart.Name .Release.Name }}{{ .Release.Name }}{{ else }}{{ .Release.Name }}-{{ .Chart.Name }}{{ end }}
{{- end }}

{{- define "agentwire.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "agentwire.runnerNamespace" -}}
{{- $namespace := .Values.runners.namespace | default (printf "%s-runners" .Release.Namespace) }}
{{- if eq $namespace .Release.Namespace }}
{{- fail "runners.namespace must not be the release's own: whoever creates pods in a namespace can read its Secrets" }}
{{- end }}
{{- $namespace }}
{{- end }}

{{- define "agentwire.identity" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "agentwire.labels" -}}
{{ include "agentwire.identity" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{- define "agentwire.servers" -}}
{{ include "agentwire.identity" . }}
app.kubernetes.io/component: server
{{- end }}

{{/* The server puts these labels on the pods that it makes. */}}
{{- define "agentwire.runners" -}}
{{ include "agentwire.identity" . }}
app.kubernetes.io/component: runner
{{- end }}

{{- define "agentwire.serverMetadata" -}}
name: {{ include "agentwire.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "agentwire.labels" . | nindent 2 }}
{{- end }}

{{- define "agentwire.runnerMetadata" -}}
name: {{ include "agentwire.name" . }}
namespace: {{ include "agentwire.runnerNamespace" . | quote }}
labels: {{- include "agentwire.labels" . | nindent 2 }}
{{- end }}

{{/* What the chart's own values mean in config.yaml. */}}
{{- define "agentwire.settings" -}}
{{- if gt (len .Release.Name) 20 }}
{{- fail "the release's name begins each user's pod's, so it can have at most 20 characters" }}
{{- end }}
{{- $runners := .Values.runners -}}
server:
  public_url: {{ .Values.publicUrl | quote }}
  trusted_proxies: {{ toJson .Values.trustedProxies }}
  drain_delay: {{ int .Values.server.drain.delay }}
  drain_timeout: {{ int .Values.server.drain.timeout }}
{{- if .Values.metrics.enabled }}
metrics:
  listen: 0.0.0.0:9464
{{- end }}
kubernetes:
  name: {{ .Release.Name | quote }}
  namespace: {{ include "agentwire.runnerNamespace" . | quote }}
  key_file: /run/secrets/agentwire/secret.key
  image: {{ $runners.image | default (include "agentwire.image" .) | quote }}
  image_pull_policy: {{ .Values.image.pullPolicy }}
  {{- with $runners.storageClass }}
  storage_class: {{ quote . }}
  {{- end }}
  volume_size: {{ quote $runners.volumeSize }}
  tmp_size: {{ quote $runners.tmpSize }}
  cpu_request: {{ quote $runners.resources.requests.cpu }}
  cpu_limit: {{ quote $runners.resources.limits.cpu }}
  memory_request: {{ quote $runners.resources.requests.memory }}
  memory_limit: {{ quote $runners.resources.limits.memory }}
  idle_seconds: {{ int $runners.idleSeconds }}
  start_seconds: {{ int $runners.startSeconds }}
  labels: {{ toJson $runners.labels }}
  annotations: {{ toJson $runners.annotations }}
  pod_spec: {{ merge (deepCopy $runners.podSpec) (dict "imagePullSecrets" .Values.imagePullSecrets) | toJson }}
{{- end }}

{{- define "agentwire.config" -}}
{{- mergeOverwrite (dict "log_format" "json") (deepCopy .Values.config) (include "agentwire.settings" . | fromYaml) | toYaml }}
{{- end }}
