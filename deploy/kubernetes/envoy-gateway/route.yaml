apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: orders
spec:
  parentRefs: [{name: main}]
  hostnames: [orders.example.com]
  rules:
    # The SecurityPolicy leaves these two rules out. A login's code must not be sent twice, so its
    # rule is left out of the retries too.
    - name: callback
      matches:
        - path: {type: Exact, value: /_bridge/callback}
      backendRefs: [{name: authzbridge, port: 8080}]

    - name: bridge
      matches:
        - path: {type: PathPrefix, value: /_bridge}
      backendRefs: [{name: authzbridge, port: 8080}]

    - name: app
      matches:
        - path: {type: PathPrefix, value: /}
      backendRefs: [{name: orders, port: 80}]
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: SecurityPolicy
metadata:
  name: orders
spec:
  # One rule: a policy on the whole route or Gateway would cover /_bridge/ too.
  # A rule that you add is unprotected until it is listed here.
  targetRefs:
    - {group: gateway.networking.k8s.io, kind: HTTPRoute, name: orders, sectionName: app}
  extAuth:
    timeout: 10s  # keep check.budget equal to it
    failOpen: false
    grpc:
      backendRefs: [{name: authzbridge, port: 9001}]
      backendSettings:
        # Ask again if a replica cannot be reached or dies. A Check's retry cannot be told to avoid
        # that replica, so there are enough of them to outlast its ejection.
        retry:
          numRetries: 10
          retryOn: {triggers: [connect-failure, refused-stream, reset]}
          # Envoy also takes maxInterval for the timeout of each try, so keep it equal to the Check's.
          perRetry: {backOff: {baseInterval: 5ms, maxInterval: 10s}}
        healthCheck:
          passive: {splitExternalLocalOriginErrors: true, consecutive5XxErrors: 0, maxEjectionPercent: 50, interval: 1s, baseEjectionTime: 2s}
---
# The same for /_bridge/. The bridge's own 5xx are answers: they are not retried, and eject nobody.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: BackendTrafficPolicy
metadata:
  name: orders-bridge
spec:
  targetRefs:
    - {group: gateway.networking.k8s.io, kind: HTTPRoute, name: orders, sectionName: bridge}
  retry:
    numRetries: 3
    retryOn: {triggers: [connect-failure, refused-stream, reset]}
    perRetry: {backOff: {baseInterval: 10ms, maxInterval: 100ms}}
  healthCheck:
    passive: {splitExternalLocalOriginErrors: true, consecutive5XxErrors: 0, maxEjectionPercent: 50, interval: 1s, baseEjectionTime: 2s}
