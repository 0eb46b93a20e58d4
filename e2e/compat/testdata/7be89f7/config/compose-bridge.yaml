listen: {grpc: ":9001", public: ":8080", admin: ":9090"}
publicScheme: http
keys: [{env: BRIDGE_KEY}]
redis: {url: "redis://redis:6379/0"}
log: {format: text}
providers:
  corp:
    issuer: https://id.example.com
    clientId: bridge
    clientSecret: {env: CLIENT_SECRET}
routes:
  - name: orders
    hosts: [localhost]
    exchange: {provider: corp, audience: [orders]}
