{{- $claim := include "quorum.persistence" . | fromJson }}
{{- if and (eq (include "quorum.records" .) "volume") (not $claim.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "quorum.metadata" (list . "records") | nindent 2 }}
  annotations:
    # The records outlast `helm uninstall`, and a release of the same name takes them up again.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with $claim.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ $claim.size }}}
{{- end }}
