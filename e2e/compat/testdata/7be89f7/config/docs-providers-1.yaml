providers:
  corp:
    preset: okta
    issuer: https://example.okta.com/oauth2/default
    clientId: bridge
    clientSecret: {file: /run/secrets/client}
routes:
  - name: orders
    hosts: [api.example.com]
    exchange: {provider: corp, audience: ["api://orders"], scopes: [orders.read]}
