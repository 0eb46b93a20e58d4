providers:
    kanidm:
        preset: kanidm
        # Kanidm has an issuer for each client, and takes no client secret in an exchange.
        issuer: https://idm.example.com/oauth2/openid/orders
        clientId: orders
routes:
    - name: orders
      hosts: [orders.example.com]
      exchange: {provider: kanidm, scopes: [orders_read]}
