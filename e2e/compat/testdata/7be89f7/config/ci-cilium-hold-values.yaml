providers:
    kanidm:
        preset: kanidm
        issuer: https://idm.example.com/oauth2/openid/orders
        clientId: orders
routes:
    - name: orders
      hosts: [orders.example.com]
      exchange: {provider: kanidm, scopes: [orders_read]}
