# Envoy in front of authzbridge with both checks: gRPC Check (200 ms, then a redirect) for GET and
# HEAD, and hold mode (10 s, no redirect) for other methods, gRPC calls and WebSockets. The bridge
# needs listen.http. It adds retries and ejection, which Cilium lacks. The tests run this file on
# other addresses, and with those two turned off unless they kill a replica.
#
#   envoy -c deploy/envoy/mixed.yaml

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
                    retry_host_predicate: &another_replica
                    - name: envoy.retry_host_predicates.previous_hosts
                      typed_config: {"@type": type.googleapis.com/envoy.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate}
                    host_selection_retry_max_attempts: 5
                typed_per_filter_config:
                  check_grpc: &disabled
                    "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                    disabled: true
                  check_hold: *disabled
              # The slow path and the login endpoints. Without the filters, or no redirect can finish.
              - match: {path_separated_prefix: /_bridge}
                route:
                  cluster: bridge_public
                  retry_policy:
                    retry_on: connect-failure,refused-stream,reset
                    num_retries: 3
                    retry_host_predicate: *another_replica
                    host_selection_retry_max_attempts: 5
                typed_per_filter_config:
                  check_grpc: *disabled
                  check_hold: *disabled
              # Both filters are on unless a route turns one off, so a new route is never left open.
              - match:
                  prefix: /
                  headers:
                  - {name: ":method", string_match: {safe_regex: {regex: "GET|HEAD"}}}
                  - {name: upgrade, present_match: false}
                route: {cluster: app}
                typed_per_filter_config: {check_hold: *disabled}
              # Every other method, which takes in gRPC calls, and WebSockets.
              - match: {prefix: /}
                route: {cluster: app}
                typed_per_filter_config: {check_grpc: *disabled}
          http_filters:
          - name: check_grpc
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
              transport_api_version: V3
              grpc_service:
                envoy_grpc: {cluster_name: bridge_grpc}
                # Ask another replica if one cannot be reached or dies. An answer is never retried.
                retry_policy: &try_another_replica
                  retry_on: connect-failure,refused-stream,reset
                  num_retries: 3
                  # Envoy also takes max_interval for the timeout of each try, so keep it above the Check's.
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
              # What the bridge sees, besides the method, target, Host and Authorization.
              # Add each route's credentialHeader here.
              allowed_headers:
                patterns:
                - exact: cookie
                - exact: accept
                - exact: origin
                - exact: referer
                - exact: sec-fetch-mode
                - exact: upgrade-insecure-requests
                - exact: content-type
                - exact: x-forwarded-for
                - exact: x-request-id
                - exact: x-requested-with
                - exact: traceparent
                - exact: access-control-request-method
                - exact: access-control-request-headers
              http_service:
                server_uri: {uri: "http://authzbridge", cluster: bridge_hold, timeout: 10s}
                path_prefix: /check
                retry_policy: *try_another_replica
                authorization_response:
                  # What the bridge may set on the request. Add each route's tokenHeader and every
                  # name in its claimHeaders here: for a name that is not listed, the application
                  # gets whatever the client sent under it.
                  allowed_upstream_headers:
                    patterns:
                    - exact: authorization
                    - exact: cookie
                  # CORS headers for the application's response. A denial keeps all of its headers.
                  allowed_client_headers_on_success:
                    patterns:
                    - prefix: access-control-
                    - exact: vary
              decoder_header_mutation_rules:
                disallow_expression: {regex: "^(:authority|host|content-length)$"}
          - name: envoy.filters.http.router
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
  - name: bridge_grpc
    # Only a replica that gives no answer is ejected. The bridge's own 5xx say nothing about its health.
    outlier_detection: &eject_the_dead
      split_external_local_origin_errors: true
      enforcing_consecutive_5xx: 0
      enforcing_success_rate: 0
      enforcing_local_origin_success_rate: 0
      max_ejection_percent: 50
      interval: 1s
      base_ejection_time: 2s
      max_ejection_time: 30s
    # By default only three requests may be retried at once.
    circuit_breakers: &retry_them_all {thresholds: [{max_retries: 1024}]}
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
    outlier_detection: *eject_the_dead
    circuit_breakers: *retry_them_all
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
    outlier_detection: *eject_the_dead
    circuit_breakers: *retry_them_all
    typed_extension_protocol_options: &same_protocol_as_the_client
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        use_downstream_protocol_config: {http_protocol_options: {}, http2_protocol_options: {}}
    load_assignment:
      cluster_name: bridge_public
      endpoints:
      - lb_endpoints:
        - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 8080}}}

  - name: app
    typed_extension_protocol_options: *same_protocol_as_the_client
    load_assignment:
      cluster_name: app
      endpoints:
      - lb_endpoints:
        - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 3000}}}
