apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bridgeroutes.authzbridge.github.io
  annotations:
    # Deleting the CRD would delete every team's routes.
    helm.sh/resource-policy: keep
spec:
  group: authzbridge.github.io
  scope: Namespaced
  names: {kind: BridgeRoute, plural: bridgeroutes, singular: bridgeroute}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Hosts, type: string, jsonPath: .spec.hosts}
        - {name: Prefix, type: string, jsonPath: .spec.pathPrefix}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
      schema:
        openAPIV3Schema:
          description: A route of the team that is named as the object's namespace.
          type: object
          required: [spec]
          properties:
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
            # Generated from internal/config/spec by `make schema`, from here to the end of the file.
            spec:
              description: One route, with the keys that it has in the configuration file.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                allow:
                  description: A CEL expression over claims and request. False, or an error, is 403.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                claimHeaders:
                  description: Headers to set, each with the name of its claim. A dotted name reaches into objects.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                cors:
                  description: Lets pages on other origins call the route.
                  type: object
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    allowCredentials:
                      description: Lets pages send cookies. Not with the origin *.
                      type: boolean
                      nullable: true
                    allowHeaders:
                      description: The default is whatever is asked.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    allowMethods:
                      description: The default is whatever is asked.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    allowOrigins:
                      description: Required. Such as https://app.example.com, https://*.example.com or *.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    exposeHeaders:
                      description: Added to Authzbridge-Code, WWW-Authenticate and Retry-After.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    maxAge:
                      description: How long a browser keeps the answer to a preflight. The default is 10m.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                credentialHeader:
                  description: Where the caller's token comes from. The default is Authorization.
                  type: string
                  nullable: true
                exchange:
                  description: 'The token to ask for in exchange for the caller''s: one step, or a list of them.'
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                hosts:
                  description: Required. *. stands for one or more labels, and * for any host.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                keepAuthorization:
                  description: Passes the caller's Authorization, which is otherwise replaced or removed.
                  type: boolean
                  nullable: true
                keepWarm:
                  description: How long an unused token goes on being refreshed. The default is off.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                login:
                  description: Sends a browser with no session to log in.
                  type: object
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    idTokenHeader:
                      description: A header that carries the session's ID token to the application. The default is none.
                      type: string
                      nullable: true
                    idleTimeout:
                      description: Ends a session that goes unused. The default is 1h.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    maxLifetime:
                      description: Ends any session. The default is 12h.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    params:
                      description: Parameters added to the request that starts a login, such as audience, prompt or acr_values.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    postLogoutUrl:
                      description: 'Where a logout ends: a path on the same host, or a URL. Register it at the provider. The default is none.'
                      type: string
                      nullable: true
                    provider:
                      description: A name under providers, which has issuer and clientId. The default is the only one.
                      type: string
                      nullable: true
                    scopes:
                      description: openid is added. Most providers give a refresh token only for offline_access.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                methods:
                  description: GET includes HEAD. The default is all.
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                name:
                  description: The default is the object's name.
                  type: string
                outbound:
                  description: The route is for the application's own calls, through a sidecar's outbound listener.
                  type: boolean
                  nullable: true
                pathPrefix:
                  description: 'Whole segments: /api matches /api/x and not /apix. The default is /.'
                  type: string
                  nullable: true
                public:
                  description: Needs no credential. Any other route has exchange, login or validate.
                  type: boolean
                  nullable: true
                resourceMetadata:
                  description: Publishes an RFC 9728 document, so that an MCP client finds where to get a token.
                  type: object
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    authorizationServers:
                      description: Where to get a token. The default is the provider's issuer.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: The resource's name, for people.
                      type: string
                      nullable: true
                    resource:
                      description: The resource's identifier. The default is the URL that was asked about.
                      type: string
                      nullable: true
                    scopes:
                      description: The scopes that a client should ask for.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                tokenHeader:
                  description: Where the new token goes. The default is Authorization.
                  type: string
                  nullable: true
                validate:
                  description: Checks the caller's JWT before any exchange. With no exchange, the route only validates.
                  type: object
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    algorithms:
                      description: Any RS, PS or ES algorithm, or EdDSA. The default is RS256 and ES256.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    audience:
                      description: aud must hold one of these. The default is any.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    issuer:
                      description: The token's issuer, or each way in which it is spelled. The default is the provider's.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    jwksUrl:
                      description: Where the issuer's keys are. The default is found by the provider's discovery.
                      type: string
                      nullable: true
                    leeway:
                      description: The clock skew allowed for exp and nbf.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    provider:
                      description: The provider whose keys are used. The default is the exchange's, or else the one with this issuer, or the only one.
                      type: string
                      nullable: true
                    requiredClaims:
                      description: Names that must be present, a mapping to values that must all be present, or a list of both.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
