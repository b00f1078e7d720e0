{{- $records := include "quorum.records" . }}
{{- $labels := include "quorum.labels" (list . "gateway") | fromYaml }}
{{- $affinity := deepCopy (.Values.affinity | default dict) }}
{{- if eq $records "volume" }}
  {{- /*
  A new pod starts on the old one's node. There both can mount a ReadWriteOnce volume, and they share SQLite's locks as
  workers do, so the old pod serves until the new one is ready. With no such pod running, any node will do.
  */}}
  {{- $holder := dict "quorum/records" "volume" }}
  {{- $labels = merge $labels $holder }}
  {{- $selector := include "quorum.selector" (list . "gateway") | fromYaml | merge (deepCopy $holder) }}
  {{- $term := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" (dict "matchLabels" $selector) }}
  {{- $required := "requiredDuringSchedulingIgnoredDuringExecution" }}
  {{- $terms := append (dig "podAffinity" $required list $affinity) $term }}
  {{- $affinity = mergeOverwrite $affinity (dict "podAffinity" (dict $required $terms)) }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "quorum.metadata" (list . "gateway") | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicaCount }}
  {{- end }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels:
      {{- include "quorum.selector" (list . "gateway") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge $labels .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        checksum/settings: {{ toYaml .Values.settings | sha256sum | quote }}
        {{- with .Values.existingSecret }}
        {{- /* Its version, since a digest of a weak key could be guessed. */}}
        version/secret: {{ dig "metadata" "resourceVersion" "" (lookup "v1" "Secret" $.Release.Namespace .) | quote }}
        {{- end }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "quorum.pod" . | nindent 6 }}
      {{- with .Values.serviceAccountName }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      {{- with $affinity }}
      affinity: {{ toJson . }}
      {{- end }}
      terminationGracePeriodSeconds: {{ addf .Values.settings.drain_delay_s .Values.settings.drain_s 15 | ceil | int }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "quorum.selector" (list . "gateway") | nindent 14 }}
      containers:
        - name: gateway
          image: {{ include "quorum.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [quorum]
          args: [serve, --config, /etc/quorum/quorum.yaml, --host, "*", --port, "8400"]
          ports:
            - {name: http, containerPort: 8400}
          {{- with .Values.existingSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          env:
            - {name: TMPDIR, value: /tmp}
            - {name: XDG_DATA_HOME, value: /data}
            {{- if include "quorum.bundlesRedis" . }}
            {{- include "quorum.redisPasswordVariable" . | nindent 12 }}
            - name: QUORUM_REDIS
              value: redis://:$(BUNDLED_REDIS_PASSWORD)@{{ include "quorum.fullname" . }}-redis:6379
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- range $probe, $path := dict "startupProbe" "/ready" "readinessProbe" "/ready" "livenessProbe" "/health" }}
          {{ $probe }}:
            httpGet: {path: {{ $path }}, port: http}
            {{- with get $.Values $probe }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
          resources: {{ toJson .Values.resources }}
          securityContext: {{ toJson .Values.securityContext }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: settings, mountPath: /etc/quorum, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- /* Should the URL not be PostgreSQL's after all, the store fails aloud, and does not go with the pod. */}}
            - {name: data, mountPath: /data, readOnly: {{ eq $records "database" }}}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: settings
          configMap: {name: {{ include "quorum.fullname" . }}}
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
        # Bounded by audit.max_bytes.
        - name: data
          {{- if eq $records "volume" }}
          persistentVolumeClaim:
            claimName: {{ (.Values.persistence).existingClaim | default (printf "%s-records" (include "quorum.fullname" .)) }}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
