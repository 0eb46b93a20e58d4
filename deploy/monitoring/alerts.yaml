# Prometheus alert rules. For the Prometheus Operator, this file is the spec of a PrometheusRule.
groups:
- name: authzbridge
  rules:
  - alert: AuthzbridgeNoReadyReplica
    expr: |
      max by (namespace, job) (authzbridge_ready) == 0
      or absent(authzbridge_ready)
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: No replica is ready, so the gateway refuses every request.
      description: Read /readyz of a replica, or run authzbridge doctor.

  - alert: AuthzbridgeGateStalled
    expr: authzbridge_gate_state{state="stalled"} == 1
    for: 2m
    labels: {severity: warning}
    annotations:
      summary: Gate {{ $labels.gate }} has waited past its deadline.
      description: Its message in /readyz names the resource and the last error.

  - alert: AuthzbridgeGateDegraded
    expr: authzbridge_gate_state{state="degraded"} == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: Gate {{ $labels.gate }} is degraded, and the replica serves on.
      description: Its message in /readyz names Redis, a provider or a reload.

  - alert: AuthzbridgeConfigInvalid
    expr: authzbridge_config_valid == 0
    for: 2m
    labels: {severity: warning}
    annotations:
      summary: The configuration file is bad, and a restart would fail.
      description: Run authzbridge validate on it.

  - alert: AuthzbridgeChecksAbandoned
    expr: |
      sum by (namespace, job) (rate(authzbridge_checks_abandoned_total{protocol="grpc"}[5m]))
      / sum by (namespace, job) (rate(authzbridge_check_duration_seconds_count{protocol="grpc"}[5m])) > 0.001
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: The gateway gives up on over 0.1% of Checks, and answers them with an empty 403.
      description: Give the bridge more CPU or replicas, or lower check.wait.

  # This needs Envoy to be scraped too. It counts every ext_authz filter on the gateway, so add a
  # selector if yours has others.
  - alert: AuthzbridgeGatewayDropsChecks
    expr: |
      sum by (namespace, job) (rate(envoy_http_ext_authz_error[5m]))
      / sum by (namespace, job) (
        rate(envoy_http_ext_authz_error[5m]) + rate(envoy_http_ext_authz_ok[5m]) + rate(envoy_http_ext_authz_denied[5m])
      ) > 0.001
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: Envoy's own count says that over 0.1% of Checks time out or break, and get an empty 403.
      description: Look for a replica that is dead, unreachable or short of CPU, and for Envoy's limit of 1,024 open requests.

  - alert: AuthzbridgeLimitReached
    expr: sum by (namespace, job, limit) (rate(authzbridge_limit_hits_total[5m])) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The bridge keeps reaching its limit on {{ $labels.limit }}.
      description: See Limits in docs/operating.md. Add replicas or CPU, or find the caller that floods it.

  - alert: AuthzbridgeProviderFailing
    expr: |
      sum by (namespace, job, provider) (rate(authzbridge_exchanges_total{class=~"unavailable|overloaded"}[5m]))
      / sum by (namespace, job, provider) (rate(authzbridge_exchanges_total[5m])) > 0.05
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: Over 5% of exchanges at {{ $labels.provider }} fail, so cold requests get 503.
      description: Check the provider, and its concurrency and queue in the bridge's file.

  - alert: AuthzbridgeProviderMisconfigured
    expr: sum by (namespace, job, provider) (rate(authzbridge_exchanges_total{class=~"misconfigured|unusable"}[5m])) > 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: Provider {{ $labels.provider }} and the bridge's settings disagree.
      description: The log names the setting, and so does authzbridge doctor.

  # A provider may blame the token for what is a wrong setting. Callers with no credential do not count.
  - alert: AuthzbridgeRouteRefusesEveryone
    expr: |
      sum by (namespace, job, route) (
        rate(authzbridge_decisions_total{outcome="deny", route!="", code!~"token_missing|login_required"}[5m])
      ) > 0
      unless sum by (namespace, job, route) (rate(authzbridge_decisions_total{outcome="allow"}[5m])) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Route {{ $labels.route }} refuses every caller who has a credential.
      description: The log gives the cause of each denial. Run authzbridge doctor with a token that should work.

  - alert: AuthzbridgeSlowPathFiltered
    expr: sum by (namespace, job) (rate(authzbridge_decisions_total{code="bridge_route_missing"}[5m])) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Requests for /_bridge/ arrive as Checks.
      description: Route /_bridge/ to listen.public, without the authorization filter.

  - alert: AuthzbridgeRedirectsNotFollowed
    expr: |
      sum by (namespace, job) (rate(authzbridge_check_duration_seconds_count{protocol="slow_path"}[5m]))
      / sum by (namespace, job) (rate(authzbridge_decisions_total{outcome="redirect", code="exchange_pending"}[5m])) < 0.5
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Under half of the redirects reach the slow path.
      description: Check the rule for /_bridge/. Clients that follow no redirect need hold mode.

  - alert: AuthzbridgeColdRequestsRefused
    expr: sum by (namespace, job, route) (rate(authzbridge_decisions_total{outcome="deny", code="exchange_pending"}[5m])) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Route {{ $labels.route }} refuses cold requests that can be neither redirected nor held.
      description: Serve gRPC, WebSockets and streamed uploads in hold mode.

  - alert: AuthzbridgeKeysDiffer
    expr: sum by (namespace, job) (rate(authzbridge_decisions_total{code="ticket_key_unknown"}[5m])) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Tickets arrive that were sealed under a key which the replica lacks.
      description: Give every replica the same keys. authzbridge doctor compares them.

  - alert: AuthzbridgeGatewayClockBehind
    expr: max by (namespace, job) (authzbridge_gateway_clock_behind_seconds) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: A gateway's clock is behind, so its cold requests are redirected more than they need be.
      description: The bridge's log names the gateway. Synchronise the nodes' clocks.

  - alert: AuthzbridgeTeamRoutesRefused
    expr: max by (namespace, job, team) (authzbridge_team_sources_refused) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Team {{ $labels.team }} has routes that are not in use as written, and that a restart would deny.
      description: Run authzbridge validate, or kubectl get bridgeroutes in the team's namespace.

  - alert: AuthzbridgeAuditLinesLost
    expr: sum by (namespace, job) (increase(authzbridge_audit_lines_dropped_total[15m])) > 0
    labels: {severity: critical}
    annotations:
      summary: Decisions were made that the audit trail lacks.
      description: Whatever reads the bridge's standard error has stalled or failed.
