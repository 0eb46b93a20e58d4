providers:
  corp:
    issuer: https://id.example.com
    clientId: bridge
    clientSecret: {file: /run/secrets/client}
routes:
  - name: orders
    hosts: [api.example.com]
    exchange: {provider: corp, audience: [orders], scopes: [read]}
