# The extension provider's timeout. An exchange fits into it, so a miss waits instead of redirecting.
check: {budget: 10s, maxWaiting: 512}
redis: {url: "redis://redis:6379/0"}
providers:
    corp:
        issuer: https://id.example.com
        clientId: bridge
        clientSecret: {env: CLIENT_SECRET}
routes:
    - name: orders
      hosts: [orders.example.com]
      exchange: {provider: corp, audience: [orders]}
keys: [{env: BRIDGE_KEY}]
