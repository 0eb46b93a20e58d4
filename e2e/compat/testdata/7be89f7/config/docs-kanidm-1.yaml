providers:
    wiki:
        preset: kanidm
        issuer: https://idm.example.com/oauth2/openid/wiki
        clientId: wiki
        clientSecret: {file: /run/secrets/wiki-client/secret}
routes:
    - {name: wiki, hosts: [wiki.example.com], login: {provider: wiki, scopes: [openid]}}
