# The Check keeps Envoy's default of 200 ms, as on Cilium, so a slow exchange shows its redirects.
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
                              retry_on: connect-failure,refused-stream,reset-before-request
                              num_retries: 3
                              retry_host_predicate: &another_replica
                              - name: envoy.retry_host_predicates.previous_hosts
                                typed_config: {"@type": type.googleapis.com/envoy.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate}
                              host_selection_retry_max_attempts: 5
                          typed_per_filter_config:
                            envoy.filters.http.ext_authz:
                              "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                              disabled: true
                        - match: {prefix: /_bridge/}
                          route:
                            cluster: bridge-public
                            retry_policy:
                              retry_on: connect-failure,refused-stream,reset
                              num_retries: 3
                              retry_host_predicate: *another_replica
                              host_selection_retry_max_attempts: 5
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
                        # Ask another replica if one cannot be reached or dies. An answer is never retried.
                        retry_policy:
                          retry_on: connect-failure,refused-stream,reset
                          num_retries: 3
                          # Envoy also takes max_interval for the timeout of each try, so keep it above the Check's.
                          retry_back_off: {base_interval: 0.002s, max_interval: 60s}
                          retry_host_predicate:
                          - name: envoy.retry_host_predicates.previous_hosts
                            typed_config: {"@type": type.googleapis.com/envoy.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate}
                          host_selection_retry_max_attempts: 5
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    - name: bridge-grpc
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
      type: STRICT_DNS
      dns_lookup_family: V4_ONLY
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: {http2_protocol_options: {}}
      load_assignment:
        cluster_name: bridge-grpc
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: bridge, port_value: 9001}}}
    - name: bridge-public
      outlier_detection: *eject_the_dead
      circuit_breakers: *retry_them_all
      type: STRICT_DNS
      dns_lookup_family: V4_ONLY
      load_assignment:
        cluster_name: bridge-public
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: bridge, port_value: 8080}}}
    - name: app
      type: STRICT_DNS
      dns_lookup_family: V4_ONLY
      load_assignment:
        cluster_name: app
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: app, port_value: 8000}}}
