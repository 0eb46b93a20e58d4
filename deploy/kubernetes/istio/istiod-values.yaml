# Printed by: authzbridge wiring --config FILE --bridge=orders/authzbridge --gateway=istio --mesh-config=true
# Not a manifest: merge it into the values of the istiod chart, or the spec of an IstioOperator.
meshConfig:
  extensionProviders:
    - name: authzbridge
      envoyExtAuthzGrpc:
        service: authzbridge.orders.svc.cluster.local  # from --bridge NAMESPACE/NAME
        port: 9001
        timeout: 10s  # check.budget
        failOpen: false
