{{- if and .Values.metrics.enabled .Values.metrics.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{- $metadata := include "agentwire.serverMetadata" . | fromYaml }}
metadata: {{- merge $metadata (dict "labels" .Values.metrics.podMonitor.labels) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "agentwire.servers" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      authorization:
        credentials: {{ toJson .Values.secrets.metrics }}
{{- end }}
