{{- /* A template, since Helm would never upgrade a CRD in crds/, and would install it for everyone. */}}
{{- if and (include "authzbridge.watches" .) .Values.installCRD }}
{{ .Files.Get "files/bridgeroutes.yaml" }}
{{- end }}
