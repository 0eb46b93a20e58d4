# Printed by: authzbridge wiring --config FILE --admin=off --app=app:8000 --app-grpc-port=8000 --bridge=bridge --gateway=envoy --listen=0.0.0.0:10000
# Envoy asks the bridge by gRPC. A request that is still cold after 200ms is redirected.
# Run with: envoy -c FILE

static_resources:
  listeners:
  - name: gateway
    address: {socket_address: {address: 0.0.0.0, port_value: 10000}}
    filter_chains:
    - filters:
      - name: envoy.filters.network.http_connection_manager
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: gateway
          use_remote_address: true
          upgrade_configs: [{upgrade_type: websocket}]
          route_config:
            virtual_hosts:
            # The bridge refuses a host that has no route.
            - name: all
              domains: ["*"]
              routes:
              # A login's code must not be sent twice, so this is retried only if it never left Envoy.
              - match: {path: /_bridge/callback}
                route:
                  cluster: bridge_public
                  retry_policy:
                    retry_on: connect-failure,refused-stream,reset-before-request
                    num_retries: 3
                    retry_host_predicate:
                    - name: envoy.retry_host_predicates.previous_hosts
                      typed_config: {"@type": type.googleapis.com/envoy.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate}
                    host_selection_retry_max_attempts: 5
                typed_per_filter_config:
                  envoy.filters.http.ext_authz:
                    "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                    disabled: true
              # Cold requests and logins finish here, so the bridge is not asked about these.
              - match: {path_separated_prefix: /_bridge}
                route:
                  cluster: bridge_public
                  retry_policy:
                    retry_on: connect-failure,refused-stream,reset
                    num_retries: 3
                    retry_host_predicate:
                    - name: envoy.retry_host_predicates.previous_hosts
                      typed_config: {"@type": type.googleapis.com/envoy.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate}
                    host_selection_retry_max_attempts: 5
                typed_per_filter_config:
                  envoy.filters.http.ext_authz:
                    "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                    disabled: true
              - match: {prefix: /, grpc: {}}
                route: {cluster: app_grpc, timeout: 0s}
              # The default timeout of 15 s would cut off long calls and streams.
              - match: {prefix: /}
                route: {cluster: app, timeout: 0s}
          http_filters:
          - name: envoy.filters.http.ext_authz
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
              transport_api_version: V3
              grpc_service:
                envoy_grpc: {cluster_name: bridge_grpc}
                # Ask again if the bridge cannot be reached or dies. An answer is never retried.
                retry_policy:
                    retry_on: connect-failure,refused-stream,reset
                    num_retries: 3
                    # Envoy also takes max_interval for the timeout of each try, so it is not below the Check's.
                    retry_back_off: {base_interval: 0.002s, max_interval: 60s}
                    retry_host_predicate:
                    - name: envoy.retry_host_predicates.previous_hosts
                      typed_config: {"@type": type.googleapis.com/envoy.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate}
                    host_selection_retry_max_attempts: 5
              decoder_header_mutation_rules:
                disallow_expression: {regex: "^(:authority|host|content-length)$"}
          - name: envoy.filters.http.router
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
  - name: bridge_grpc
    # Only a replica that gives no answer is ejected. The bridge's own 5xx say nothing about its health.
    outlier_detection:
      split_external_local_origin_errors: true
      enforcing_consecutive_5xx: 0
      enforcing_success_rate: 0
      enforcing_local_origin_success_rate: 0
      max_ejection_percent: 50
      interval: 1s
      base_ejection_time: 2s
      max_ejection_time: 30s
    # By default only three requests may be retried at once.
    circuit_breakers: {thresholds: [{max_retries: 1024}]}
    typed_extension_protocol_options:
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        explicit_http_config: {http2_protocol_options: {}}
    load_assignment:
      cluster_name: bridge_grpc
      endpoints:
      - lb_endpoints:
        - endpoint: {address: {socket_address: {address: bridge, port_value: 9001}}}
    type: STRICT_DNS
    dns_lookup_family: V4_PREFERRED

  - name: bridge_public
    # Only a replica that gives no answer is ejected. The bridge's own 5xx say nothing about its health.
    outlier_detection:
      split_external_local_origin_errors: true
      enforcing_consecutive_5xx: 0
      enforcing_success_rate: 0
      enforcing_local_origin_success_rate: 0
      max_ejection_percent: 50
      interval: 1s
      base_ejection_time: 2s
      max_ejection_time: 30s
    # By default only three requests may be retried at once.
    circuit_breakers: {thresholds: [{max_retries: 1024}]}
    typed_extension_protocol_options:
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        use_downstream_protocol_config: {http_protocol_options: {}, http2_protocol_options: {}}
    load_assignment:
      cluster_name: bridge_public
      endpoints:
      - lb_endpoints:
        - endpoint: {address: {socket_address: {address: bridge, port_value: 8080}}}
    type: STRICT_DNS
    dns_lookup_family: V4_PREFERRED

  - name: app
    load_assignment:
      cluster_name: app
      endpoints:
      - lb_endpoints:
        - endpoint: {address: {socket_address: {address: app, port_value: 8000}}}
    type: STRICT_DNS
    dns_lookup_family: V4_PREFERRED

  - name: app_grpc
    typed_extension_protocol_options:
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        explicit_http_config: {http2_protocol_options: {}}
    load_assignment:
      cluster_name: app_grpc
      endpoints:
      - lb_endpoints:
        - endpoint: {address: {socket_address: {address: app, port_value: 8000}}}
    type: STRICT_DNS
    dns_lookup_family: V4_PREFERRED
