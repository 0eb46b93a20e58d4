listen:
  grpc: unix:/run/authzbridge/grpc.sock
  public: unix:/run/authzbridge/public.sock
  admin: ":9090"  # the kubelet's probes dial the pod's address
keys: [{file: /run/secrets/bridge/key}]
# Envoy's timeout. An exchange fits into it, so a miss waits, and the pods need no Redis.
check: {budget: 10s, maxWaiting: 1024}
# A sidecar is stopped after Envoy has gone: nobody is left to wait for.
shutdown: {delay: 0s, timeout: 10s}
providers:
  corp:
    issuer: https://id.example.com
    clientId: bridge
    clientSecret: {file: /run/secrets/bridge/client-secret}
routes:
  - name: orders
    hosts: [orders.example.com]
    exchange: {provider: corp, audience: [orders]}
