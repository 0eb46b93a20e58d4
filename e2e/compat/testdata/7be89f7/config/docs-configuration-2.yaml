providers:
  corp:
    preset: keycloak
    issuer: https://id.example.com/realms/corp
    clientId: bridge
    clientSecret: {file: /run/secrets/client}
routes:
  - name: mcp
    hosts: [tools.example.com]
    pathPrefix: /mcp
    exchange: {provider: corp, audience: [tools]}
    validate:
      audience: [https://tools.example.com/mcp]
      requiredClaims: {scope: [tools]}
    claimHeaders: {X-User: sub, X-Roles: realm_access.roles}
    resourceMetadata: {scopes: [tools], name: Tools}
    cors: {allowOrigins: [https://chat.example.com], exposeHeaders: [Mcp-Session-Id]}
    keepWarm: 30m
