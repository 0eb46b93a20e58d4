# Printed by: authzbridge wiring --config FILE --gateway=cilium --mode=grpc
# Cilium gives a gRPC Check 200 ms; a slower exchange costs the client two redirects.
# Chart value: mode: grpc.
#
# A rule that you add is OPEN TO ANYONE until it has an ExternalAuth filter. So is any GRPCRoute for
# these hosts, which cannot have one. Check with: authzbridge doctor --url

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

    - name: app
      matches:
        - path: {type: PathPrefix, value: "/"}
      filters:
        - type: ExternalAuth
          externalAuth:
            protocol: GRPC
            backendRef: {name: "authzbridge", port: 9001}
            grpc: {}  # sends every header
      backendRefs: [{name: "orders", port: 80}]
