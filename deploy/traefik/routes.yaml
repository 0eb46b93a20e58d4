# Printed by: authzbridge wiring --config FILE --gateway=traefik
# The routes for Traefik's file provider.
# Print it again when a route gains a credentialHeader, tokenHeader, idTokenHeader or claimHeaders.
# Until then the bridge refuses the requests that need the new header, with gateway_misconfigured.
http:
  routers:
    # The login endpoints and resource metadata, which must not meet the middleware.
    bridge: {rule: "PathPrefix(`/_bridge/`)", priority: 3, service: bridge_public}
    # A router that you add is open to anyone until it has the middleware.
    app: {rule: "PathPrefix(`/`)", priority: 1, service: app, middlewares: [authzbridge]}

  middlewares:
    authzbridge:
      forwardAuth:
        # This listener returns tokens: never make it a service.
        address: "http://127.0.0.1:9002/forward-auth?authzbridge-copies=authorization,cookie,x-user"
        # The bridge picks its route by X-Forwarded-*, so a client's own must not count.
        trustForwardHeader: false
        # Or a relative Location would point at the address above.
        preserveLocationHeader: true
        maxResponseBodySize: 65536
        # Each is replaced by the bridge's value, or removed if the bridge sends none. Many applications
        # read "_" as "-", so every spelling is here.
        authResponseHeaders:
        - "authorization"
        - "cookie"
        - "x-user"
        - "x_user"

  services:
    bridge_public: {loadBalancer: {servers: [{url: "http://127.0.0.1:8080"}]}}
    app: {loadBalancer: {servers: [{url: "http://127.0.0.1:3000"}]}}
