# Printed by: authzbridge wiring --config FILE --gateway=envoy-gateway
#
# A SecurityPolicy covers a whole HTTPRoute, so a rule that you add or rename stays protected. An
# HTTPRoute that you add or rename, or a GRPCRoute, is OPEN TO ANYONE until a policy names it.
# Check with: authzbridge doctor --url

# Each route has a policy, which comes first so that the route is never applied without it.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: SecurityPolicy
metadata:
  name: "orders"
spec:
  targetRefs:
    - {group: gateway.networking.k8s.io, kind: HTTPRoute, name: "orders"}
  extAuth:
    timeout: 10s  # check.budget
    failOpen: false
    grpc:
      backendRefs: [{name: "authzbridge", port: 9001}]
      backendSettings:
        # Ask again if a replica cannot be reached or dies. A Check's retry cannot be told to avoid
        # that replica, so there are enough of them to outlast its ejection.
        retry:
          numRetries: 10
          retryOn: {triggers: [connect-failure, refused-stream, reset]}
          # Envoy also takes maxInterval for the timeout of each try, so it equals the Check's.
          perRetry: {backOff: {baseInterval: 5ms, maxInterval: 10s}}
        healthCheck:
          passive: {splitExternalLocalOriginErrors: true, consecutive5XxErrors: 0, maxEjectionPercent: 50, interval: 1s, baseEjectionTime: 2s}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: "orders"
spec:
  parentRefs: [{name: "main"}]
  hostnames: ["orders.example.com"]
  rules:
    - name: app
      matches:
        - path: {type: PathPrefix, value: "/"}
      timeouts: {request: 0s}  # the default of 15 s would cut off long calls and streams
      backendRefs: [{name: "orders", port: 80}]
---
# Cold requests and logins finish here, so this route has no SecurityPolicy.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: "orders-bridge"
spec:
  parentRefs: [{name: "main"}]
  hostnames: ["orders.example.com"]
  rules:
    # A login's code must not be sent twice, so this rule is left out of the retries.
    - name: callback
      matches:
        - path: {type: Exact, value: /_bridge/callback}
      backendRefs: [{name: "authzbridge", port: 8080}]
    - name: bridge
      matches:
        - path: {type: PathPrefix, value: /_bridge}
      backendRefs: [{name: "authzbridge", port: 8080}]
---
# Retries for /_bridge/. The bridge's own 5xx are answers: they are not retried, and eject nobody.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: BackendTrafficPolicy
metadata:
  name: "orders-bridge"
spec:
  targetRefs:
    - {group: gateway.networking.k8s.io, kind: HTTPRoute, name: "orders-bridge", sectionName: bridge}
  retry:
    numRetries: 3
    retryOn: {triggers: [connect-failure, refused-stream, reset]}
    perRetry: {backOff: {baseInterval: 10ms, maxInterval: 100ms}}
  healthCheck:
    passive: {splitExternalLocalOriginErrors: true, consecutive5XxErrors: 0, maxEjectionPercent: 50, interval: 1s, baseEjectionTime: 2s}
