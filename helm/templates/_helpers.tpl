{{- define "quorum.name" -}}
{{- .Values.nameOverride | default .Chart.Name }}
{{- end }}

{{/* Short enough for the suffixes that other objects add. */}}
{{- define "quorum.fullname" -}}
{{- $name := include "quorum.name" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $joined | trunc 53 | trimSuffix "-" }}
{{- end }}

{{/* Takes the root context and a component. */}}
{{- define "quorum.selector" -}}
app.kubernetes.io/name: {{ include "quorum.name" (first .) | quote }}
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "quorum.labels" -}}
{{ include "quorum.selector" . }}
{{- with first . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}
{{- end }}

{{/* An object's name, namespace and labels. Every component but the gateway has its name as a suffix. */}}
{{- define "quorum.metadata" -}}
name: {{ include "quorum.fullname" (first .) }}{{ if ne (last .) "gateway" }}-{{ last . }}{{ end }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "quorum.labels" . | nindent 2 }}
{{- end }}

{{/* What every pod of the chart shares. */}}
{{- define "quorum.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext: {{ toJson .Values.podSecurityContext }}
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
{{- with get $.Values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "quorum.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "quorum.url" -}}
http://{{ include "quorum.fullname" . }}.{{ .Release.Namespace }}.svc:{{ .Values.service.port }}
{{- end }}

{{- define "quorum.bundlesRedis" -}}
{{- if and .Values.redis.enabled (not (.Values.settings.cache).url) }}true{{ end }}
{{- end }}

{{- define "quorum.redisPasswordVariable" -}}
- name: BUNDLED_REDIS_PASSWORD
  valueFrom:
    secretKeyRef:
      name: {{ .Values.redis.existingSecret | default (printf "%s-redis" (include "quorum.fullname" .)) }}
      key: password
{{- end }}

{{/* Mistakes that would otherwise show as a crashing pod, a key in a ConfigMap, or a limit that does not hold. */}}
{{- define "quorum.validate" -}}
{{- $settings := .Values.settings }}
{{- $secrets := list ($settings.cache).sentinel_password $settings.admin_token ($settings.audit).webhook }}
{{- $urls := list ($settings.cache).url ($settings.audit).url }}
{{- $named := "(?i)key|auth|token|secret|sig|cred|pass" }}
{{- range $settings.upstreams }}
  {{- $held := list .api_key (regexFind "(?i)[?&][^=&]*(key|auth|token|secret|sig)[^=&]*=" (.url | default "")) }}
  {{- $secrets = append $secrets .api_key }}
  {{- $urls = append $urls .url }}
  {{- range $name, $value := merge dict (.headers | default dict) (.provider_options | default dict) }}
    {{- if regexMatch $named $name }}{{ $secrets = append $secrets $value }}{{ end }}
    {{- if regexMatch "(?i)key|auth|token|secret|sig" $name }}{{ $held = append $held $value }}{{ end }}
  {{- end }}
  {{- if and (or (compact $held) .provider) (not $settings.keys) }}
    {{- fail "Anyone in the cluster could spend the provider's key: add client keys under settings.keys." }}
  {{- end }}
{{- end }}
{{- $many := or .Values.autoscaling.enabled (gt (int .Values.replicaCount) 1) (gt (int $settings.workers) 1) }}
{{- $countApart := and $many (not (or .Values.redis.enabled ($settings.cache).url)) }}
{{- range $settings.policies }}
  {{- if and $countApart (.).escalate_usd_per_day }}
    {{- fail "Each replica or worker would grant a policy its whole limit: set redis.enabled or settings.cache.url." }}
  {{- end }}
{{- end }}
{{- range $settings.keys }}
  {{- $secrets = append $secrets .key }}
  {{- if and $countApart (or .requests_per_minute .tokens_per_day .usd_per_day) }}
    {{- fail "Each replica or worker would grant a key its whole limit: set redis.enabled or settings.cache.url." }}
  {{- end }}
{{- end }}
{{- range compact $urls }}
  {{- $secrets = append $secrets (regexFind "://[^/]*:[^/]+@" .) }}
  {{- $secrets = concat $secrets (regexFindAll (printf "[?&][^=&]*(%s)[^=&]*=[^&]+" $named) . -1) }}
{{- end }}
{{- range compact $secrets }}
  {{- if not (regexMatch "\\$\\{\\w+(:-)?\\}" (toString .)) }}
    {{- fail "settings holds a key or password, which would be stored in a ConfigMap. Put it in the Secret that existingSecret names, and write ${ITS_NAME} in its place." }}
  {{- end }}
{{- end }}
{{- if and (regexMatch "\\$\\{\\w+\\}" (toYaml $settings)) (not (or .Values.existingSecret .Values.extraEnv)) }}
  {{- fail "settings names a ${VARIABLE}, but neither existingSecret nor extraEnv is set." }}
{{- end }}
{{- include "quorum.validateRecords" . }}
{{- end }}
