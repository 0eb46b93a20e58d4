# Printed by: authzbridge wiring --config FILE --admin=off --app=127.0.0.1:8000 --app-grpc-port=8000 --gateway=envoy --listen=0.0.0.0:10000
# Envoy asks the bridge by gRPC. A request that is still cold after 10s is redirected.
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
                    # There is one bridge. If it dies, keep trying while it is restarted.
                    num_retries: 60
                    retry_back_off: {base_interval: 0.05s, max_interval: 0.5s}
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
                    # There is one bridge. If it dies, keep trying while it is restarted.
                    num_retries: 60
                    retry_back_off: {base_interval: 0.05s, max_interval: 0.5s}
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
                timeout: 10s  # check.budget
                # Ask again if the bridge cannot be reached or dies. An answer is never retried.
                retry_policy:
                    retry_on: connect-failure,refused-stream,reset
                    num_retries: 20
                    # Envoy also takes max_interval for the timeout of each try, so it is not below the Check's.
                    retry_back_off: {base_interval: 0.02s, max_interval: 60s}
              decoder_header_mutation_rules:
                disallow_expression: {regex: "^(:authority|host|content-length)$"}
          - name: envoy.filters.http.router
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  # The application sends its own calls here, as to an HTTP proxy or with the service's name in Host.
  - name: outbound
    address: {socket_address: {address: 127.0.0.1, port_value: 10001}}
    filter_chains:
    - filters:
      - name: envoy.filters.network.http_connection_manager
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: outbound
          route_config:
            ignore_port_in_host_matching: true
            typed_per_filter_config:
              envoy.filters.http.ext_authz:
                "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthzPerRoute
                # Only a Check with this can use an outbound route, and no client can add it.
                check_settings: {context_extensions: {authzbridge: outbound}}
            virtual_hosts:
            - name: "reports.example.com"
              domains: ["reports.example.com"]
              routes: [{match: {prefix: /}, route: {cluster: "to_reports.example.com", timeout: 0s}}]
            - name: "stock.example.com"
              domains: ["stock.example.com"]
              routes: [{match: {prefix: /}, route: {cluster: "to_stock.example.com", timeout: 0s}}]
          http_filters:
          - name: envoy.filters.http.ext_authz
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
              transport_api_version: V3
              grpc_service:
                envoy_grpc: {cluster_name: bridge_grpc}
                timeout: 10s  # check.budget
                # Ask again if the bridge cannot be reached or dies. An answer is never retried.
                retry_policy:
                    retry_on: connect-failure,refused-stream,reset
                    num_retries: 20
                    # Envoy also takes max_interval for the timeout of each try, so it is not below the Check's.
                    retry_back_off: {base_interval: 0.02s, max_interval: 60s}
              decoder_header_mutation_rules:
                disallow_expression: {regex: "^(:authority|host|content-length)$"}
          - name: envoy.filters.http.router
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
  - name: bridge_grpc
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
        - endpoint: {address: {pipe: {path: /run/authzbridge/grpc.sock}}}

  - name: bridge_public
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
        - endpoint: {address: {pipe: {path: /run/authzbridge/public.sock}}}

  - name: app
    load_assignment:
      cluster_name: app
      endpoints:
      - lb_endpoints:
        - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 8000}}}

  - name: app_grpc
    typed_extension_protocol_options:
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        explicit_http_config: {http2_protocol_options: {}}
    load_assignment:
      cluster_name: app_grpc
      endpoints:
      - lb_endpoints:
        - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 8000}}}

  - name: "to_reports.example.com"
    typed_extension_protocol_options:
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        use_downstream_protocol_config: {http_protocol_options: {}, http2_protocol_options: {}}
    load_assignment:
      cluster_name: "to_reports.example.com"
      endpoints:
      - lb_endpoints:
        - endpoint: {address: {socket_address: {address: reports.example.com, port_value: 80}}}
    type: STRICT_DNS
    dns_lookup_family: V4_PREFERRED

  - name: "to_stock.example.com"
    typed_extension_protocol_options:
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        use_downstream_protocol_config: {http_protocol_options: {}, http2_protocol_options: {}}
    load_assignment:
      cluster_name: "to_stock.example.com"
      endpoints:
      - lb_endpoints:
        - endpoint: {address: {socket_address: {address: stock.example.com, port_value: 80}}}
    type: STRICT_DNS
    dns_lookup_family: V4_PREFERRED
