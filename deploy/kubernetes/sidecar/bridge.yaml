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
  # The application's own calls, which it sends to Envoy at 127.0.0.1:10001. To call for the person whose
  # request it is serving, it passes on the token that it got, and the bridge exchanges that.
  - name: stock
    hosts: [stock.example.com]
    outbound: true
    exchange: {provider: corp, audience: [stock]}
  # Here it calls as itself, and sends no token.
  - name: reports
    hosts: [reports.example.com]
    outbound: true
    exchange: {provider: corp, grant: client-credentials}
