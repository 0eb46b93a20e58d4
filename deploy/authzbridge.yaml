# A starting point. docs/configuration.md has every key.
#
#   export BRIDGE_KEY=$(authzbridge keygen)
#   authzbridge validate --config deploy/authzbridge.yaml

listen:
  grpc: :9001
  public: :8080
  admin: :9090
  # Hold mode and forward auth also need this one. Like grpc it returns tokens, so only the gateway may reach it.
  # http: :9002

# One replica needs neither of these. Several need both.
keys: [{env: BRIDGE_KEY}]
redis:
  url: redis://redis:6379/0

providers:
  corp:
    preset: kanidm
    issuer: https://id.example.com/oauth2/openid/orders
    clientId: orders

routes:
  - name: health
    hosts: [api.example.com]
    pathPrefix: /healthz
    public: true
  - name: orders
    hosts: [api.example.com, "*.api.example.com"]
    exchange:
      provider: corp
      scopes: [read, write]
    claimHeaders: {X-User: sub}
