# Envoy in front of authzbridge with both checks: gRPC Check (200 ms, then a redirect) for GET and
# HEAD, and hold mode (10 s, no redirect) for other methods, gRPC calls and WebSockets. The bridge
# needs listen.http. The tests run this file, changing only where it listens and where its clusters
# point.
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
              # The slow path and the login endpoints. Without the filters, or no redirect can finish.
              - match: {path_separated_prefix: /_bridge}
                route: {cluster: bridge_public}
                typed_per_filter_config:
                  check_grpc: &disabled
                    "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                    disabled: true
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
    outlier_detection: {}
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
    outlier_detection: {}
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
