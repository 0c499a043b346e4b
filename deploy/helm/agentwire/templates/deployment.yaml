{{- $server := .Values.server }}
{{- $secrets := .Values.secrets }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "agentwire.serverMetadata" . | nindent 2 }}
spec:
  replicas: {{ $server.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "agentwire.servers" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "agentwire.servers" . | fromYaml) $server.podLabels | toYaml | nindent 8 }}
      {{- $checksum := dict "checksum/config" (include "agentwire.config" . | sha256sum) }}
      annotations: {{- merge $checksum $server.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "agentwire.name" . }}
      # A Service named agentwire would otherwise set variables that look like settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add $server.drain.delay $server.drain.timeout 5 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1001
        runAsGroup: 1001
        fsGroup: 1001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: {{ include "agentwire.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve, --listen, "0.0.0.0:8765"]
          env:
            - {name: AGENTWIRE_DATA_DIR, value: /data/agentwire}
            - name: DATABASE_URL
              valueFrom: {secretKeyRef: {{ toJson $secrets.database }}}
            {{- if $secrets.admin.name }}
            - name: AGENTWIRE_ADMIN_EMAIL
              valueFrom: {secretKeyRef: {{ dict "name" $secrets.admin.name "key" $secrets.admin.emailKey | toJson }}}
            - name: AGENTWIRE_ADMIN_PASSWORD
              valueFrom: {secretKeyRef: {{ dict "name" $secrets.admin.name "key" $secrets.admin.passwordKey | toJson }}}
            {{- end }}
            {{- if .Values.metrics.enabled }}
            - name: AGENTWIRE_METRICS__TOKEN
              valueFrom: {secretKeyRef: {{ toJson $secrets.metrics }}}
            {{- end }}
            {{- range $server.env }}
            - {{ toJson . }}
            {{- end }}
          {{- with $server.envFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: http, containerPort: 8765}
            {{- if .Values.metrics.enabled }}
            - {name: metrics, containerPort: 9464}
            {{- end }}
          # An upgrade migrates the database before it listens, and may take a quarter of an hour.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 450
          # Only readiness depends on the database, so an outage there restarts nothing.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml $server.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/agentwire, readOnly: true}
            - {name: key, mountPath: /run/secrets/agentwire, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- range $server.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "agentwire.name" . }}}
        - name: key
          secret:
            secretName: {{ quote $secrets.key.name }}
            items: [{key: {{ quote $secrets.key.key }}, path: secret.key}]
            defaultMode: 0440
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        {{- range $server.volumes }}
        - {{ toJson . }}
        {{- end }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "agentwire.servers" $ | nindent 14 }}
        {{- end }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      {{- range $field, $value := pick $server "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with $value }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
