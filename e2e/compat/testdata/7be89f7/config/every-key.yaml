# Every key, and every preset and way of authenticating, each in its documented form.
listen:
  grpc: unix:/run/authzbridge/grpc.sock
  public: {address: ":8080"}
  admin: 127.0.0.1:9090
  http:
    address: :9002
    tls: {certFile: tls.crt, keyFile: tls.key, clientCaFile: gateway-ca.crt}
keys: [{env: BRIDGE_KEY}, {file: /run/secrets/old-key}, "BwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwc="]
redis:
  url: rediss://sentinel-0:26379/1
  mode: sentinel
  masterName: bridge
  addresses: [sentinel-1:26379, sentinel-2:26379]
  username: authzbridge
  password: {env: REDIS_PASSWORD}
  sentinelUsername: authzbridge-sentinel
  sentinelPassword: {file: sentinel-password}
  timeout: 150ms
  tls: {caFile: ca.crt, certFile: tls.crt, keyFile: tls.key, serverName: redis.example.com}
publicScheme: https
check: {budget: 300ms, wait: 100ms, maxWaiting: 64, redirect: auto}
cache: {maxTTL: 10m, maxSize: 128MiB}
readiness: {deadline: 30s, onDeadline: wait}
shutdown: {delay: 2s, timeout: 10s}
log: {level: debug, format: json}

providers:
  generic:
    preset: generic
    issuer: https://id.example.com
    tokenEndpoint: http://id.internal.example.com/token
    allowInsecureHttp: true
    clientId: bridge
    clientAuth: private_key_jwt
    privateKey: {file: signing.key}
    keyId: key-1
    assertionAudience: https://id.example.com
    params: {tenant: a, tags: [x, y]}
    errors: {one: rejected, two: unavailable, three: misconfigured}
    concurrency: 8
    queue: 100
    timeout: 8s
    tls: {caFile: ca.crt}
    actor: {clientCredentials: true, scopes: [act], tokenType: jwt}
  assertion:
    tokenEndpoint: https://id.example.com/token
    clientId: bridge
    clientAuth: assertion
    clientAssertion: {file: /run/secrets/projected-token}
    actor: {token: {file: /run/secrets/actor}}
  mtls:
    tokenEndpoint: https://id.example.com/token
    clientId: bridge
    clientAuth: mtls
    tls: {certFile: tls.crt, keyFile: tls.key}
  kanidm: {preset: kanidm, issuer: "https://id.example.com/oauth2/openid/app", clientId: app, clientAuth: none}
  keycloak: {preset: keycloak, issuer: "https://id.example.com/realms/a", clientId: a, clientAuth: basic, clientSecret: secret}
  dex: {preset: dex, issuer: "https://dex.example.com", clientId: a, clientAuth: post, clientSecret: {env: DEX_SECRET}, params: {connector_id: up}}
  zitadel: {preset: zitadel, issuer: "https://zitadel.example.com", clientId: a}
  okta: {preset: okta, issuer: "https://okta.example.com", clientId: a}
  auth0: {preset: auth0, issuer: "https://auth0.example.com/", clientId: a}
  entra: {preset: entra, issuer: "https://entra.example.com/a/v2.0", clientId: a}
  google: {preset: google-sts}

routes:
  - name: api
    hosts: [api.example.com, "*.api.example.com"]
    pathPrefix: /orders
    methods: [GET, POST]
    public: false
    credentialHeader: X-Api-Key
    tokenHeader: X-Token
    keepAuthorization: true
    claimHeaders: {X-User: sub, X-Roles: realm_access.roles}
    keepWarm: 30m
    exchange:
      provider: generic
      audience: [orders, billing]
      resource: ["https://orders.example.com"]
      scopes: [read, write]
      clientId: orders
      subjectTokenType: jwt
      requestedTokenType: urn:example:token
      params: {tenant: b}
    validate:
      issuer: https://other.example.com
      jwksUrl: https://other.example.com/keys
      audience: [bridge]
      algorithms: [RS256, RS384, RS512, PS256, PS384, PS512, ES256, ES384, ES512, EdDSA]
      leeway: 10s
      requiredClaims: {groups: [staff, admins]}
    cors:
      allowOrigins: ["https://app.example.com", "https://*.example.com"]
      allowMethods: [GET, POST]
      allowHeaders: [X-Api-Key]
      exposeHeaders: [X-Page]
      allowCredentials: true
      maxAge: 1h
    resourceMetadata:
      resource: https://api.example.com/orders
      authorizationServers: ["https://id.example.com"]
      scopes: [read]
      name: Orders
  - name: wiki
    hosts: [wiki.example.com]
    login: {provider: keycloak, scopes: [email], idleTimeout: 30m, maxLifetime: 8h}
    exchange: {provider: keycloak}
    validate: {requiredClaims: [email]}
  - {name: open, hosts: ["*"], public: true, cors: {allowOrigins: ["*"]}}
  - {name: assertion, hosts: [a.example.com], exchange: {provider: assertion, subjectTokenType: id_token, requestedTokenType: none}}
  - {name: mtls, hosts: [b.example.com], exchange: {provider: mtls, subjectTokenType: saml1, requestedTokenType: saml2}}
  - {name: kanidm, hosts: [c.example.com], exchange: {provider: kanidm, scopes: [read], subjectTokenType: access_token}}
  - {name: dex, hosts: [d.example.com], exchange: {provider: dex}}
  - {name: zitadel, hosts: [e.example.com], exchange: {provider: zitadel}}
  - {name: okta, hosts: [f.example.com], exchange: {provider: okta, audience: [a], scopes: [read]}}
  - {name: auth0, hosts: [g.example.com], exchange: {provider: auth0, audience: [a]}}
  - {name: entra, hosts: [h.example.com], exchange: {provider: entra, scopes: [read]}}
  - {name: google, hosts: [i.example.com], exchange: {provider: google, audience: [a], scopes: [read]}}
