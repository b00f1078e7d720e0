{{/*
Where records are kept: `off`, `database` (PostgreSQL), `volume` (SQLite on a claim) or `pod` (SQLite that goes with it).
A variable whose value cannot be seen from here is taken to name PostgreSQL.
*/}}
{{- define "quorum.records" -}}
{{- $unseen := "postgresql://" }}
{{- $variables := dict }}
{{- with .Values.existingSecret }}
  {{- range $name, $value := (lookup "v1" "Secret" $.Release.Namespace .).data }}
    {{- $_ := set $variables $name (b64dec $value) }}
  {{- end }}
{{- end }}
{{- range .Values.extraEnv }}
  {{- $_ := set $variables .name (hasKey . "valueFrom" | ternary $unseen (toString (.value | default ""))) }}
{{- end }}
{{- $audit := .Values.settings.audit | default dict }}
{{- $url := $variables.QUORUM_AUDIT__URL | default $audit.url | default "" }}
{{- with regexFind "^\\$[{(]\\w+" $url }}
  {{- $url = dig (substr 2 -1 .) $unseen $variables }}
{{- end }}
{{- $enabled := $variables.QUORUM_AUDIT__ENABLED | default (dig "enabled" true $audit | toString) }}
{{- if has (lower $enabled) (list "false" "no" "off" "0") }}off
{{- else if hasPrefix "postgres" $url }}database
{{- else if and (hasPrefix "sqlite" $url) (not (hasPrefix "sqlite:////data/" $url)) (not .Values.extraVolumeMounts) }}
  {{- fail "Records outside /data would go with their pod: leave settings.audit.url out, or name a file under /data." }}
{{- else if (include "quorum.persistence" . | fromJson).enabled }}volume
{{- else }}pod
{{- end }}
{{- end }}

{{/* The defaults are here too, because `helm upgrade --reuse-values` does not read values.yaml. */}}
{{- define "quorum.persistence" -}}
{{- mergeOverwrite (dict "enabled" true "size" "4Gi") (.Values.persistence | default dict) | toJson }}
{{- end }}

{{- define "quorum.validateRecords" -}}
{{- $records := include "quorum.records" . }}
{{- $audit := .Values.settings.audit | default dict }}
{{- $replicas := .Values.autoscaling.enabled | ternary .Values.autoscaling.maxReplicas .Values.replicaCount }}
{{- if and (gt (int $replicas) 1) (has $records (list "volume" "pod")) }}
  {{- fail "Several replicas need one store for their records: set settings.audit.url to PostgreSQL, such as ${DATABASE_URL} from existingSecret, or set settings.audit.enabled to false." }}
{{- end }}
{{- if and $audit.required (eq $records "pod") }}
  {{- fail "Records in a pod go with it, so settings.audit.required needs persistence.enabled, or PostgreSQL in settings.audit.url." }}
{{- end }}
{{- $claim := include "quorum.persistence" . | fromJson }}
{{- $room := trimSuffix "Gi" $claim.size | mul 1073741824 }}
{{- if and (eq $records "volume") (not $claim.existingClaim) (gt (mul 2 (int64 $audit.max_bytes)) $room) }}
  {{- fail "The records could fill their volume: set persistence.size to twice settings.audit.max_bytes, or more." }}
{{- end }}
{{- end }}
