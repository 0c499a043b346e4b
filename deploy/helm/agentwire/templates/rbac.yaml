apiVersion: v1
kind: ServiceAccount
metadata: {{- include "agentwire.serverMetadata" . | nindent 2 }}
  {{- with .Values.server.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
---
# All that a server may do. It has no right in its own namespace, and none across the cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "agentwire.runnerMetadata" . | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, create, delete]}
  - {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, create, delete]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "agentwire.runnerMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "agentwire.name" . }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "agentwire.name" . }}, namespace: {{ quote .Release.Namespace }}}
