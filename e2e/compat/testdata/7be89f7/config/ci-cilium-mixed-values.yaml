redis:
    url: rediss://redis:6379/0
    username: authzbridge
    password: {file: /run/secrets/redis/password}
    tls: {caFile: /run/configmaps/private-ca/ca.crt}
providers:
    kanidm:
        preset: kanidm
        issuer: https://idm.example.com/oauth2/openid/orders
        clientId: orders
        tls: {caFile: /run/configmaps/private-ca/ca.crt}
routes:
    - {name: health, hosts: [orders.example.com], pathPrefix: /health, public: true}
    - name: orders
      hosts: [orders.example.com]
      exchange: {provider: kanidm, scopes: [orders_read]}
keys: [{env: BRIDGE_KEY}]
