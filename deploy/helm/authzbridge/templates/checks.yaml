{{- /* Rules that span several values, or that need a better message than the schema gives. */}}
{{- with .Values }}

{{- if not (and .image.repository (or .image.tag .image.digest)) }}
  {{- fail "No image is published. Build one with `make image`, push it, and set image.repository and image.tag or image.digest." }}
{{- end }}

{{- if not (or .config.routes .config.routesFrom) }}
  {{- fail "config.routes is empty, and there is no config.routesFrom, so every request would be denied. The chart's ci directory has examples." }}
{{- end }}

{{- range $key, $instead := dict "listen" "mode and tls" "keys" "keys" "shutdown" "shutdown" }}
  {{- if hasKey $.Values.config $key }}
    {{- fail (printf "The chart writes config.%s. Set the top-level %s instead." $key $instead) }}
  {{- end }}
{{- end }}

{{- if and .tls.http (eq .mode "grpc") }}
  {{- fail "tls.http is set, but that listener runs only with mode: hold or mixed." }}
{{- end }}

{{- if and .tls .networkPolicy.ciliumEntities }}
  {{- fail "The wiring for Cilium calls the bridge in plain text, and Cilium has no client certificate, so with tls every request would be refused. Remove tls, and turn on Cilium's WireGuard or IPsec encryption." }}
{{- end }}

{{- if and (gt (int .replicas) 1) (not .config.redis) }}
  {{- if ne .mode "hold" }}
    {{- fail "Without Redis a redirected client can return to a cold replica. Set config.redis, mode: hold, or replicas: 1." }}
  {{- end }}
  {{- if .config.routesFrom }}
    {{- fail "A team may add a route with login, and replicas share sessions only through Redis. Set config.redis, or replicas: 1." }}
  {{- end }}
  {{- range .config.routes }}
    {{- if .login }}
      {{- fail (printf "Route %s has login, and replicas share sessions only through Redis. Set config.redis, or replicas: 1." .name) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- if .networkPolicy.enabled }}
  {{- if not (or .networkPolicy.gateway .networkPolicy.ciliumEntities) }}
    {{- fail "The network policy would shut the gateway out. Set networkPolicy.gateway, or networkPolicy.ciliumEntities for Cilium's gateway." }}
  {{- end }}
  {{- if and .serviceMonitor.enabled (not .networkPolicy.monitoring) }}
    {{- fail "The network policy would shut Prometheus out. Set networkPolicy.monitoring." }}
  {{- end }}
{{- end }}

{{- end }}
