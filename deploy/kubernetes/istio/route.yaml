# Printed by: authzbridge wiring --config FILE --gateway=istio
# First declare the provider authzbridge, with a timeout of 10s: --mesh-config prints it.
#
# The AuthorizationPolicy must be in the Gateway's namespace. Anywhere else it is ignored, and the
# application is OPEN TO ANYONE. So it is if the gateway's pods listen on other ports than the policy's,
# and so is a host or port that you add to a route and not to the policy.
# Check with: authzbridge doctor --url

# Each route has a policy, which comes first so that the route is never applied without it.
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata:
  name: "orders"
spec:
  targetRefs:
    - {group: gateway.networking.k8s.io, kind: Gateway, name: "main"}
  action: CUSTOM
  provider: {name: authzbridge}
  rules:
    - to:
        - operation:
            # The ports of the gateway's pods. Without any, the policy would also catch its TCP listeners.
            ports: ["443"]
            # Istio compares the Host header with its port, which a client is free to add.
            hosts: ["orders.example.com", "orders.example.com:*"]
            notPaths: ["/_bridge/*"]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: "orders"
spec:
  # Only the ports that the policy covers.
  parentRefs:
    - {name: "main", port: 443}
  hostnames: ["orders.example.com"]
  rules:
    # Cold requests and logins finish here, so the policy leaves these paths out.
    - name: bridge
      matches:
        - path: {type: PathPrefix, value: /_bridge}
      backendRefs: [{name: "authzbridge", port: 8080}]

    - name: app
      matches:
        - path: {type: PathPrefix, value: "/"}
      backendRefs: [{name: "orders", port: 80}]
