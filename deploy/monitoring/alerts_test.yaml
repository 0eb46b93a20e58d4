# For `promtool test rules`. Each fault begins at minute 20. Before that there is only what must not
# alert: a blip, a rate under the threshold, or another label.
rule_files: [alerts.yaml]

tests:
- interval: 1m
  input_series:
  - {series: 'authzbridge_ready{instance="a"}', values: 1x19 0x20}
  - {series: 'authzbridge_ready{instance="b"}', values: 0x40}
  alert_rule_test:
  - {eval_time: 19m, alertname: AuthzbridgeNoReadyReplica}
  - {eval_time: 21m, alertname: AuthzbridgeNoReadyReplica}
  - eval_time: 22m
    alertname: AuthzbridgeNoReadyReplica
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: No replica is ready, so the gateway refuses every request.
        description: Read /readyz of a replica, or run authzbridge doctor.

- interval: 1m
  input_series:
  - {series: 'authzbridge_gate_state{gate="ProvidersWarmed", state="stalled"}', values: 0x19 1x20}
  - {series: 'authzbridge_gate_state{gate="ProvidersWarmed", state="waiting"}', values: 1x19 0x20}
  alert_rule_test:
  - {eval_time: 19m, alertname: AuthzbridgeGateStalled}
  - {eval_time: 21m, alertname: AuthzbridgeGateStalled}
  - eval_time: 22m
    alertname: AuthzbridgeGateStalled
    exp_alerts:
    - exp_labels: {severity: warning, gate: ProvidersWarmed, state: stalled}
      exp_annotations:
        summary: Gate ProvidersWarmed has waited past its deadline.
        description: Its message in /readyz names the resource and the last error.

- interval: 1m
  input_series:
  - {series: 'authzbridge_gate_state{gate="Servable", state="degraded"}', values: 0x9 1 1 0x7 1x20}
  alert_rule_test:
  - {eval_time: 19m, alertname: AuthzbridgeGateDegraded}
  - {eval_time: 24m, alertname: AuthzbridgeGateDegraded}
  - eval_time: 25m
    alertname: AuthzbridgeGateDegraded
    exp_alerts:
    - exp_labels: {severity: warning, gate: Servable, state: degraded}
      exp_annotations:
        summary: Gate Servable is degraded, and the replica serves on.
        description: Its message in /readyz names Redis, a provider or a reload.

- interval: 1m
  input_series:
  - {series: 'authzbridge_config_valid', values: 1x19 0x20}
  alert_rule_test:
  - {eval_time: 19m, alertname: AuthzbridgeConfigInvalid}
  - {eval_time: 21m, alertname: AuthzbridgeConfigInvalid}
  - eval_time: 22m
    alertname: AuthzbridgeConfigInvalid
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: The configuration file is bad, and a restart would fail.
        description: Run authzbridge validate on it.

- interval: 1m
  input_series:
  - {series: 'authzbridge_checks_abandoned_total{protocol="grpc"}', values: 0+1x19 119+100x20}
  - {series: 'authzbridge_checks_abandoned_total{protocol="slow_path"}', values: 0+100x40}
  - {series: 'authzbridge_check_duration_seconds_count{protocol="grpc"}', values: 0+6000x40}
  alert_rule_test:
  - {eval_time: 19m, alertname: AuthzbridgeChecksAbandoned}
  - {eval_time: 24m, alertname: AuthzbridgeChecksAbandoned}
  - eval_time: 25m
    alertname: AuthzbridgeChecksAbandoned
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: The gateway gives up on over 0.1% of Checks, and answers them with an empty 403.
        description: Give the bridge more CPU or replicas, or lower check.wait.

- interval: 1m
  input_series:
  - {series: 'authzbridge_exchanges_total{provider="corp", class="unavailable"}', values: 0+1x19 119+100x20}
  - {series: 'authzbridge_exchanges_total{provider="corp", class="rejected"}', values: 0+50x40}
  - {series: 'authzbridge_exchanges_total{provider="corp", class="ok"}', values: 0+50x40}
  alert_rule_test:
  - {eval_time: 19m, alertname: AuthzbridgeProviderFailing}
  - {eval_time: 24m, alertname: AuthzbridgeProviderFailing}
  - eval_time: 25m
    alertname: AuthzbridgeProviderFailing
    exp_alerts:
    - exp_labels: {severity: critical, provider: corp}
      exp_annotations:
        summary: Over 5% of exchanges at corp fail, so cold requests get 503.
        description: Check the provider, and its concurrency and queue in the bridge's file.

- interval: 1m
  input_series:
  - {series: 'authzbridge_exchanges_total{provider="corp", class="misconfigured"}', values: 0x19 1+1x20}
  - {series: 'authzbridge_exchanges_total{provider="corp", class="rejected"}', values: 0+50x40}
  alert_rule_test:
  - {eval_time: 19m, alertname: AuthzbridgeProviderMisconfigured}
  - {eval_time: 24m, alertname: AuthzbridgeProviderMisconfigured}
  - eval_time: 25m
    alertname: AuthzbridgeProviderMisconfigured
    exp_alerts:
    - exp_labels: {severity: critical, provider: corp}
      exp_annotations:
        summary: Provider corp and the bridge's settings disagree.
        description: The log names the setting, and so does authzbridge doctor.

- interval: 1m
  input_series:
  - {series: 'authzbridge_decisions_total{route="api", outcome="deny", code="bridge_route_missing"}', values: 0x5 1x13 2+1x20}
  alert_rule_test:
  - {eval_time: 19m, alertname: AuthzbridgeSlowPathFiltered}
  - {eval_time: 29m, alertname: AuthzbridgeSlowPathFiltered}
  - eval_time: 30m
    alertname: AuthzbridgeSlowPathFiltered
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: Requests for /_bridge/ arrive as Checks.
        description: Route /_bridge/ to listen.public, without the authorization filter.

- interval: 1m
  input_series:
  - {series: 'authzbridge_check_duration_seconds_count{protocol="slow_path"}', values: 0+10x19 190x20}
  - {series: 'authzbridge_decisions_total{outcome="redirect", code="exchange_pending"}', values: 0+10x19 290+100x20}
  alert_rule_test:
  - {eval_time: 19m, alertname: AuthzbridgeRedirectsNotFollowed}
  - {eval_time: 29m, alertname: AuthzbridgeRedirectsNotFollowed}
  - eval_time: 30m
    alertname: AuthzbridgeRedirectsNotFollowed
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: Under half of the redirects reach the slow path.
        description: Check the rule for /_bridge/. Clients that follow no redirect need hold mode.

- interval: 1m
  input_series:
  - {series: 'authzbridge_decisions_total{route="api", outcome="deny", code="exchange_pending"}', values: 0x19 1+1x20}
  - {series: 'authzbridge_decisions_total{route="api", outcome="redirect", code="exchange_pending"}', values: 0+10x40}
  alert_rule_test:
  - {eval_time: 19m, alertname: AuthzbridgeColdRequestsRefused}
  - {eval_time: 29m, alertname: AuthzbridgeColdRequestsRefused}
  - eval_time: 30m
    alertname: AuthzbridgeColdRequestsRefused
    exp_alerts:
    - exp_labels: {severity: warning, route: api}
      exp_annotations:
        summary: Route api refuses cold requests that can be neither redirected nor held.
        description: Serve gRPC, WebSockets and streamed uploads in hold mode.

- interval: 1m
  input_series:
  - {series: 'authzbridge_decisions_total{route="api", outcome="deny", code="ticket_key_unknown"}', values: 0x5 24x13 25+1x20}
  alert_rule_test:
  - {eval_time: 19m, alertname: AuthzbridgeKeysDiffer}
  - {eval_time: 29m, alertname: AuthzbridgeKeysDiffer}
  - eval_time: 30m
    alertname: AuthzbridgeKeysDiffer
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: Tickets arrive that were sealed under a key which the replica lacks.
        description: Give every replica the same keys. authzbridge doctor compares them.

# One burst of drops is enough.
- interval: 1m
  input_series:
  - {series: 'envoy_http_ext_authz_error{job="envoy", envoy_http_conn_manager_prefix="gateway"}', values: 0+1x19 123+1x20}
  - {series: 'envoy_http_ext_authz_ok{job="envoy", envoy_http_conn_manager_prefix="gateway"}', values: 0+900x40}
  - {series: 'envoy_http_ext_authz_denied{job="envoy", envoy_http_conn_manager_prefix="gateway"}', values: 0+900x40}
  - {series: 'envoy_http_ext_authz_error{job="cilium-envoy", envoy_http_conn_manager_prefix="listener-secure"}', values: 0+1x19 123+1x20}
  - {series: 'envoy_http_ext_authz_ok{job="cilium-envoy", envoy_http_conn_manager_prefix="listener-secure"}', values: 0+900x40}
  - {series: 'envoy_http_ext_authz_denied{job="cilium-envoy", envoy_http_conn_manager_prefix="listener-secure"}', values: 0+900x40}
  alert_rule_test:
  - {eval_time: 19m, alertname: AuthzbridgeGatewayDropsChecks}
  - {eval_time: 20m, alertname: AuthzbridgeGatewayDropsChecks}
  - eval_time: 21m
    alertname: AuthzbridgeGatewayDropsChecks
    exp_alerts:
    - exp_labels: {severity: critical, job: envoy}
      exp_annotations:
        summary: Envoy's own count says that over 0.1% of Checks time out or break, and get an empty 403.
        description: Look for a replica that is dead, unreachable or short of CPU, and for Envoy's limit of 1,024 open requests.
    - exp_labels: {severity: critical, job: cilium-envoy}
      exp_annotations:
        summary: Envoy's own count says that over 0.1% of Checks time out or break, and get an empty 403.
        description: Look for a replica that is dead, unreachable or short of CPU, and for Envoy's limit of 1,024 open requests.
  - {eval_time: 30m, alertname: AuthzbridgeGatewayDropsChecks}

- interval: 1m
  input_series:
  - {series: 'authzbridge_limit_hits_total{limit="uploads"}', values: 0x4 9x14 19+10x20}
  - {series: 'authzbridge_limit_hits_total{limit="requests"}', values: 0x40}
  alert_rule_test:
  - {eval_time: 19m, alertname: AuthzbridgeLimitReached}
  - {eval_time: 29m, alertname: AuthzbridgeLimitReached}
  - eval_time: 30m
    alertname: AuthzbridgeLimitReached
    exp_alerts:
    - exp_labels: {severity: warning, limit: uploads}
      exp_annotations:
        summary: The bridge keeps reaching its limit on uploads.
        description: See Limits in docs/operating.md. Add replicas or CPU, or find the caller that floods it.

- interval: 1m
  input_series:
  - {series: 'authzbridge_gateway_clock_behind_seconds{instance="a"}', values: 0x4 0.2 0x13 0.2x20}
  - {series: 'authzbridge_gateway_clock_behind_seconds{instance="b"}', values: 0x40}
  alert_rule_test:
  - {eval_time: 19m, alertname: AuthzbridgeGatewayClockBehind}
  - {eval_time: 29m, alertname: AuthzbridgeGatewayClockBehind}
  - eval_time: 30m
    alertname: AuthzbridgeGatewayClockBehind
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: A gateway's clock is behind, so its cold requests are redirected more than they need be.
        description: The bridge's log names the gateway. Synchronise the nodes' clocks.

- interval: 1m
  input_series:
  - {series: 'authzbridge_decisions_total{route="orders", outcome="deny", code="token_rejected"}', values: 0+10x40}
  - {series: 'authzbridge_decisions_total{route="orders", outcome="allow", code=""}', values: 0+1x19 19x20}
  - {series: 'authzbridge_decisions_total{route="quiet", outcome="deny", code="token_missing"}', values: 0+10x40}
  - {series: 'authzbridge_decisions_total{route="", outcome="deny", code="route_unknown"}', values: 0+10x40}
  alert_rule_test:
  - {eval_time: 19m, alertname: AuthzbridgeRouteRefusesEveryone}
  - {eval_time: 30m, alertname: AuthzbridgeRouteRefusesEveryone}
  - eval_time: 36m
    alertname: AuthzbridgeRouteRefusesEveryone
    exp_alerts:
    - exp_labels: {severity: warning, route: orders}
      exp_annotations:
        summary: Route orders refuses every caller who has a credential.
        description: The log gives the cause of each denial. Run authzbridge doctor with a token that should work.

- interval: 1m
  input_series:
  - {series: 'authzbridge_team_sources_refused{team="shop", instance="a"}', values: 0x4 1x20}
  - {series: 'authzbridge_team_sources_refused{team="billing", instance="a"}', values: 0x4 1x3 0x16}
  alert_rule_test:
  - {eval_time: 14m, alertname: AuthzbridgeTeamRoutesRefused}
  - eval_time: 15m
    alertname: AuthzbridgeTeamRoutesRefused
    exp_alerts:
    - exp_labels: {severity: warning, team: shop}
      exp_annotations:
        summary: Team shop has routes that are not in use as written, and that a restart would deny.
        description: Run authzbridge validate, or kubectl get bridgeroutes in the team's namespace.

- interval: 1m
  input_series:
  - {series: 'authzbridge_audit_lines_dropped_total{instance="a"}', values: 0x9 1x30}
  alert_rule_test:
  - {eval_time: 9m, alertname: AuthzbridgeAuditLinesLost}
  - eval_time: 10m
    alertname: AuthzbridgeAuditLinesLost
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: Decisions were made that the audit trail lacks.
        description: Whatever reads the bridge's standard error has stalled or failed.
  - {eval_time: 30m, alertname: AuthzbridgeAuditLinesLost}
