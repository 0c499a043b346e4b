apiVersion: v1
kind: ConfigMap
metadata: {{- include "agentwire.serverMetadata" . | nindent 2 }}
data:
  config.yaml: | {{- include "agentwire.config" . | nindent 4 }}
