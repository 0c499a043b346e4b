apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "agentwire.serverMetadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.server.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "agentwire.servers" . | nindent 6 }}
