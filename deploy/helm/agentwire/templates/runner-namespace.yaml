{{- if .Values.runners.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ include "agentwire.runnerNamespace" . | quote }}
  labels: {{- include "agentwire.labels" . | nindent 4 }}
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    # Deleting it would delete every user's home.
    helm.sh/resource-policy: keep
{{- end }}
{{- with .Values.runners.quota }}
---
apiVersion: v1
kind: ResourceQuota
metadata: {{- include "agentwire.runnerMetadata" $ | nindent 2 }}
spec:
  hard: {{- toYaml . | nindent 4 }}
{{- end }}
