# Printed by: authzbridge wiring --config FILE --gateway=envoy --mode=mixed
# GET and HEAD take the gRPC Check, and may be redirected. WebSockets and all other methods are held.
# Run with: envoy -c FILE

admin:
  address: {socket_address: {address: 127.0.0.1, port_value: 9901}}

static_resources:
  listeners:
  - name: gateway
    address: {socket_address: {address: 127.0.0.1, port_value: 10000}}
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
                  check_grpc:
                    "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                    disabled: true
                  check_hold:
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
                  check_grpc:
                    "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                    disabled: true
                  check_hold:
                    "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                    disabled: true
              # Both filters are on unless a route turns one off, so a new route is never left open.
              - match:
                  prefix: /
                  headers:
                  - {name: ":method", string_match: {safe_regex: {regex: "GET|HEAD"}}}
                  - {name: upgrade, present_match: false}
                route: {cluster: app, timeout: 0s}
                typed_per_filter_config:
                  check_hold:
                    "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                    disabled: true
              # An HTTP check cannot carry a path with a bad percent-escape, and would end in an empty 403.
              - match: {safe_regex: {regex: ".*%[[:xdigit:]]?([^[:xdigit:]].*)?"}}
                direct_response:
                  status: 400
                  body: {inline_string: '{"title":"Bad Request","status":400,"code":"request_malformed","detail":"The path has a bad percent-escape."}'}
                response_headers_to_add:
                - {header: {key: content-type, value: application/problem+json}, append_action: OVERWRITE_IF_EXISTS_OR_ADD}
                - {header: {key: authzbridge-code, value: request_malformed}}
                typed_per_filter_config:
                  check_grpc:
                    "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                    disabled: true
                  check_hold:
                    "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                    disabled: true
              # The default timeout of 15 s would cut off long calls and streams.
              - match: {prefix: /}
                route: {cluster: app, timeout: 0s}
                typed_per_filter_config:
                  check_grpc:
                    "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                    disabled: true
          http_filters:
          - name: check_grpc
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
          - name: check_hold
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
              transport_api_version: V3
              # The bridge sees every header byte for byte, but for those about the client's connection.
              encode_raw_headers: true
              allowed_headers: {patterns: [{safe_regex: {regex: ".*"}}]}
              disallowed_headers: {patterns: [{safe_regex: {regex: "connection|upgrade|te|expect|trailer"}}]}
              http_service:
                server_uri: {uri: "http://authzbridge", cluster: bridge_hold, timeout: 10s}
                path_prefix: /check
                authorization_response:
                  # Every header that the bridge sets replaces the client's.
                  allowed_upstream_headers: {patterns: [{safe_regex: {regex: "[^:].*"}}]}
                  # CORS headers for the application's response. A denial keeps all of its headers.
                  allowed_client_headers_on_success: {patterns: [{prefix: access-control-}, {exact: vary}]}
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
        - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 9001}}}

  - name: bridge_hold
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
      cluster_name: bridge_hold
      endpoints:
      - lb_endpoints:
        - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 9002}}}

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
        - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 8080}}}

  - name: app
    typed_extension_protocol_options:
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        use_downstream_protocol_config: {http_protocol_options: {}, http2_protocol_options: {}}
    load_assignment:
      cluster_name: app
      endpoints:
      - lb_endpoints:
        - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 3000}}}
