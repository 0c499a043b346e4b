{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
# A server's egress stays open: the database, the API server, single sign-on and webhooks can be anywhere.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "agentwire.serverMetadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "agentwire.servers" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8765}]
      from: {{ toJson $policy.ingressFrom }}
    {{- if .Values.metrics.enabled }}
    - ports: [{port: 9464}]
      from: {{ toJson .Values.metrics.from }}
    {{- end }}
---
# Servers dial runners, never the reverse, so a user's pod needs nothing in the cluster but DNS.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "agentwire.runnerMetadata" . | nindent 2 }}
  annotations:
    # Users' pods outlive the release, and must not be let loose when it goes.
    helm.sh/resource-policy: keep
spec:
  podSelector:
    matchLabels: {{- include "agentwire.runners" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 7420}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote .Release.Namespace }}}
          podSelector:
            matchLabels: {{- include "agentwire.servers" . | nindent 14 }}
  egress:
    # To any address, since a cluster's resolver may be a pod, a node or a link-local cache.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- $closed := dict "0.0.0.0/0" list "::/0" list }}
    {{- range $policy.closedNetworks }}
    {{- $everything := ternary "::/0" "0.0.0.0/0" (contains ":" .) }}
    {{- $_ := set $closed $everything (append (get $closed $everything) .) }}
    {{- end }}
    {{- range $everything, $except := $closed }}
    {{- if not (has $everything $except) }}
    - to: [{ipBlock: {{ dict "cidr" $everything "except" $except | toJson }}}]
    {{- end }}
    {{- end }}
    {{- range $policy.runnerEgress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
