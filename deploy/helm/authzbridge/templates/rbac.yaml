{{- if include "authzbridge.watches" . }}
{{- $name := printf "%s:%s" .Release.Namespace (include "authzbridge.name" .) }}
# For all namespaces, so that an object in one that is no team's is told so.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $name }}
rules:
  - {apiGroups: [authzbridge.github.io], resources: [bridgeroutes], verbs: [list, watch]}
  - {apiGroups: [authzbridge.github.io], resources: [bridgeroutes/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "authzbridge.name" . }}, namespace: {{ quote .Release.Namespace }}}
{{- end }}
