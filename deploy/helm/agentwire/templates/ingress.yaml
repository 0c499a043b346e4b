{{- if .Values.ingress.enabled }}
{{- $url := urlParse .Values.publicUrl }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "agentwire.serverMetadata" . | nindent 2 }}
  {{- with .Values.ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ lower $url.hostname | quote }}]
      {{- with .Values.ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ lower $url.hostname | quote }}
      http:
        paths:
          - path: {{ trimSuffix "/" $url.path | default "/" | quote }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "agentwire.name" . }}
                port: {name: http}
{{- end }}
