# Printed by: authzbridge wiring --config FILE --gateway=cilium --mode=hold
# Cilium gives an HTTP check 10 s, so every request waits for its exchange and none is redirected.
# Chart value: mode: hold.
#
# A rule that you add is OPEN TO ANYONE until it has an ExternalAuth filter. So is any GRPCRoute for
# these hosts, which cannot have one. Check with: authzbridge doctor --url
#
# Held requests must reach port 80 by HTTP/1.1. If Cilium may speak HTTP/2 to it, add --app-http2.

apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: "orders"
spec:
  parentRefs: [{name: "main"}]
  hostnames: ["orders.example.com"]
  rules:
    # Cold requests and logins finish here, so this rule has no auth filter.
    - name: bridge
      matches:
        - path: {type: PathPrefix, value: /_bridge}
      backendRefs: [{name: "authzbridge", port: 8080}]

    - name: held
      matches:
        - path: {type: PathPrefix, value: "/"}
      filters:
        - type: ExternalAuth
          externalAuth:
            protocol: HTTP
            backendRef: {name: "authzbridge", port: 9002}
            http:
              # With no allowedResponseHeaders, every header that the bridge sets replaces the client's.
              path: /check
              allowedHeaders: ["authorization", "cookie", "accept", "origin", "referer", "sec-fetch-mode", "upgrade-insecure-requests", "content-type", "x-forwarded-for", "x-request-id", "x-requested-with", "traceparent", "access-control-request-method", "access-control-request-headers"]
      backendRefs: [{name: "orders", port: 80}]

    - name: websocket
      matches:
        - path: {type: PathPrefix, value: "/"}
          method: GET
          headers: [{name: upgrade, type: RegularExpression, value: ".+"}]
      filters:
        - type: ExternalAuth
          externalAuth:
            protocol: HTTP
            backendRef: {name: "authzbridge", port: 9002}
            http:
              # With no allowedResponseHeaders, every header that the bridge sets replaces the client's.
              path: /check
              allowedHeaders: ["authorization", "cookie", "accept", "origin", "referer", "sec-fetch-mode", "upgrade-insecure-requests", "content-type", "x-forwarded-for", "x-request-id", "x-requested-with", "traceparent", "access-control-request-method", "access-control-request-headers"]
        # A bridge that is shutting down answers Connection: close, which Cilium copies over the handshake's.
        - type: RequestHeaderModifier
          requestHeaderModifier: {set: [{name: Connection, value: Upgrade}]}
      backendRefs: [{name: "orders", port: 80}]
