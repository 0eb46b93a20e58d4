# Forms that the manual does not show, and that are accepted all the same.
---
listen:
  grpc: unix:///run/authzbridge/grpc.sock
  public: 8080
  admin: {address: 0}
  http: "127.0.0.1:0"
keys: "-_v7-_v7-_v7-_v7-_v7-_v7-_v7-_v7-_v7-_v7-_s"  # one value for a list; URL-safe and unpadded
redis:
  masterName: bridge  # implies mode: sentinel
  addresses: sentinel-0:26379, sentinel-1:26379 sentinel-2:26379
  password: 12345
  tls:  # turns TLS on
publicScheme: HTTP
check: {budget: 1 S, wait: 0, maxWaiting: "64", redirect: 307}
cache: {maxTTL: 1h 30m, maxSize: 1 gb}
readiness: {deadline: 1.5m, onDeadline: Serve}
shutdown: {delay: 0, timeout: ~}
log: {level: WARN, format: " text "}

providers:
  first: &provider
    preset: KeyCloak
    issuer: " https://id.example.com/realms/a "
    allowInsecureHttp: Yes
    clientId: 12345
    clientAuth: CLIENT_SECRET_POST
    clientSecret: |
      secret
    errors: {one: Rejected}
    params: {number: 1, flag: true, nothing: }
    tls:
  second:
    <<: *provider
    clientAuth: client_secret_basic
    allowInsecureHttp: off
    actor: {clientCredentials: on, scopes: "a b"}
  third: *provider

routes:
  - &route
    name: 1
    hosts: API.example.com, www.example.com *.api.example.com
    pathPrefix: /orders/
    methods: get,post
    public: no
    keepAuthorization: ""
    keepWarm: 0s
    claimHeaders:
    exchange: &exchange {provider: first, audience: orders, resource: "https://orders.example.com", scopes: ["read write", admin]}
    validate: {audience: bridge, algorithms: "RS256,ES256", leeway: 0s, requiredClaims: sub email}
    cors: {allowOrigins: "https://a.example.com https://b.example.com", allowMethods: GET, allowHeaders: "A, B", exposeHeaders: C, allowCredentials: "TRUE"}
    resourceMetadata: {authorizationServers: "https://id.example.com", scopes: read write}
  - <<: [*route, {tokenHeader: X-Token}]
    name: merged
    pathPrefix: /merged
    exchange: {<<: *exchange, provider: second}
    validate: {requiredClaims: {groups: staff, level: 3, verified: true}}
---
