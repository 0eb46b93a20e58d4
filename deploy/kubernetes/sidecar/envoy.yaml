static_resources:
  listeners:
    - name: http
      address:
        socket_address: {address: 0.0.0.0, port_value: 10000}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: http
                use_remote_address: true
                route_config:
                  virtual_hosts:
                    - name: orders
                      domains: ["*"]
                      routes:
                        # A login's code must not be sent twice, so this is retried only if it never left Envoy.
                        - match: {path: /_bridge/callback}
                          route:
                            cluster: bridge-public
                            retry_policy:
                              retry_on: connect-failure,reset-before-request
                              num_retries: 60
                              retry_back_off: {base_interval: 0.05s, max_interval: 0.5s}
                          typed_per_filter_config:
                            envoy.filters.http.ext_authz:
                              "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                              disabled: true
                        - match: {prefix: /_bridge/}
                          route:
                            cluster: bridge-public
                            # There is one bridge. If it dies, keep trying while the kubelet restarts it.
                            retry_policy:
                              retry_on: connect-failure,refused-stream,reset
                              num_retries: 60
                              retry_back_off: {base_interval: 0.05s, max_interval: 0.5s}
                          typed_per_filter_config:
                            envoy.filters.http.ext_authz:
                              "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                              disabled: true
                        - match: {prefix: /}
                          route: {cluster: app}
                http_filters:
                  - name: envoy.filters.http.ext_authz
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                      transport_api_version: V3
                      grpc_service:
                        envoy_grpc: {cluster_name: bridge-grpc}
                        timeout: 10s  # keep check.budget equal to it
                        retry_policy:
                          retry_on: connect-failure,refused-stream,reset
                          num_retries: 20
                          # Envoy also takes max_interval for the timeout of each try, so keep it equal to the Check's.
                          retry_back_off: {base_interval: 0.02s, max_interval: 10s}
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    - name: bridge-grpc
      # By default only three requests may be retried at once.
      circuit_breakers: &retry_them_all {thresholds: [{max_retries: 1024}]}
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: {http2_protocol_options: {}}
      load_assignment:
        cluster_name: bridge-grpc
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {pipe: {path: /run/authzbridge/grpc.sock}}}
    - name: bridge-public
      circuit_breakers: *retry_them_all
      load_assignment:
        cluster_name: bridge-public
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {pipe: {path: /run/authzbridge/public.sock}}}
    - name: app
      load_assignment:
        cluster_name: app
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 8000}}}
