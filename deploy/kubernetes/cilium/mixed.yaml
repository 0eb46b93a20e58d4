# Hold mode for what a redirect can harm (uploads, gRPC, WebSockets), gRPC Check for the rest.
# Chart value: mode: mixed.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: orders
spec:
  parentRefs: [{name: main}]
  hostnames: [orders.example.com]
  rules:
    # A cold request finishes its exchange here, so this rule has no auth filter.
    - name: bridge
      matches:
        - path: {type: PathPrefix, value: /_bridge}
      backendRefs: [{name: authzbridge, port: 8080}]

    # A match on a method or header outranks the bare prefix below. gRPC calls are POSTs.
    - name: held
      matches:
        - method: POST
        - method: PUT
        - method: PATCH
        - headers: [{name: upgrade, type: RegularExpression, value: "(?i)websocket"}]
      filters:
        - type: ExternalAuth
          externalAuth:
            protocol: HTTP
            backendRef: {name: authzbridge, port: 9002}
            http:
              path: /check
              allowedHeaders:  # add a route's credentialHeader, if it has one
                - authorization
                - cookie
                - accept
                - origin
                - referer
                - sec-fetch-mode
                - upgrade-insecure-requests
                - content-type
                - x-forwarded-for
                - x-request-id
                - x-requested-with
                - traceparent
                - access-control-request-method
                - access-control-request-headers
              # Add each route's tokenHeader and claimHeaders: for one left out, the application
              # gets whatever the client sent.
              allowedResponseHeaders: [authorization, cookie]
      backendRefs: [{name: orders, port: 80}]

    - name: app
      matches:
        - path: {type: PathPrefix, value: /}
      filters:
        - type: ExternalAuth
          externalAuth:
            protocol: GRPC
            backendRef: {name: authzbridge, port: 9001}
            grpc: {}  # sends every header
      backendRefs: [{name: orders, port: 80}]
