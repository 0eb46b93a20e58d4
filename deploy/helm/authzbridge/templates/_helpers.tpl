{{- define "authzbridge.name" -}}
{{- if contains .Chart.Name .Release.Name -}}
{{ .Release.Name }}
{{- else -}}
{{ printf "%s-%s" .Release.Name .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end -}}
{{- end }}

{{- define "authzbridge.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- /* Ends in the labels, so that a template can add its own. */}}
{{- define "authzbridge.metadata" -}}
name: {{ include "authzbridge.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "authzbridge.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
  helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "authzbridge.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ with .tag }}:{{ . }}{{ end }}{{ with .digest }}@{{ . }}{{ end }}
{{- end -}}
{{- end }}

{{- /* The ports that the gateway uses, by name. Istio reads the protocol from the name. */}}
{{- define "authzbridge.gatewayPorts" -}}
http-public: 8080
{{- if ne .Values.mode "hold" }}
grpc: 9001
{{- end }}
{{- if ne .Values.mode "grpc" }}
http-hold: 9002
{{- end }}
{{- end }}

{{- define "authzbridge.ports" -}}
{{ include "authzbridge.gatewayPorts" . }}
http-admin: 9090
{{- end }}

{{- /* Not empty if routes come from BridgeRoutes. `kubernetes: {}` turns that on, and is false to an if. */}}
{{- define "authzbridge.watches" -}}
{{- if hasKey (.Values.config.routesFrom | default dict) "kubernetes" }}yes{{ end }}
{{- end }}
