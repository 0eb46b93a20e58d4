# Envoy in front of authzbridge in hold mode: ext_authz over HTTP, with the 10 s that Cilium gives
# it. A cold request waits for its token and is never redirected. The bridge needs listen.http.
# The tests run this file, changing only where it listens and where its clusters point.
#
#   envoy -c deploy/envoy/hold.yaml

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
              # The login endpoints and resource metadata, which must not meet the filter.
              - match: {path_separated_prefix: /_bridge}
                route: {cluster: bridge_public}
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
