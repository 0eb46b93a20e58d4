providers:
  corp:
    preset: kanidm
    issuer: https://id.example.com/oauth2/openid/wiki
    clientId: wiki
    clientSecret: {file: /run/secrets/client}
routes:
  - name: wiki
    hosts: [wiki.example.com]
    login: {provider: corp, scopes: [email, groups]}
    claimHeaders: {X-Email: email}
