{{- /* The bridge's configuration file. */}}
{{- define "authzbridge.config" -}}
{{- $listen := dict "grpc" ":9001" "public" ":8080" "admin" ":9090" }}
{{- if ne .Values.mode "grpc" }}
  {{- $_ := set $listen "http" ":9002" }}
{{- end }}
{{- if eq .Values.mode "hold" }}
  {{- /* The bridge always has a gRPC listener; here nothing outside the pod needs it. */}}
  {{- $_ := set $listen "grpc" "127.0.0.1:9001" }}
{{- end }}
{{- range $name, $tls := .Values.tls }}
  {{- $_ := set $listen $name (dict "address" (get $listen $name) "tls" $tls) }}
{{- end }}

{{- $keys := list }}
{{- range .Values.keys.names }}
  {{- $keys = append $keys (dict "file" (print "/etc/authzbridge/" .)) }}
{{- end }}

{{- $shutdown := dict
  "delay" (printf "%ds" (int .Values.shutdown.delaySeconds))
  "timeout" (printf "%ds" (int .Values.shutdown.timeoutSeconds)) }}

{{- merge (dict "listen" $listen "keys" $keys "shutdown" $shutdown) .Values.config | toYaml }}
{{- end }}

{{- /*
Changes when the pods must be replaced. Keys reload, but count here too: the end of a rollout is
how an operator knows that every replica has one step of a rotation.
*/}}
{{- define "authzbridge.configChecksum" -}}
{{- $config := include "authzbridge.config" . | fromYaml }}
{{- if not .Values.rollOnEveryChange }}
  {{- $maxSize := dig "cache" "maxSize" "" $config }}
  {{- $watch := pick ($config.routesFrom | default dict) "kubernetes" }}
  {{- $config = set (pick $config "listen" "keys" "redis" "log" "readiness" "shutdown") "maxSize" $maxSize }}
  {{- with $watch }}{{ $_ := set $config "routesFrom" . }}{{ end }}
{{- end }}
{{- toJson $config | sha256sum }}
{{- end }}
