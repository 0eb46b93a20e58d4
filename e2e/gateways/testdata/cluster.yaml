# A format for the certificate, its key, and the bridge's public, gRPC and HTTP ports.
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: tested}
spec: {controllerName: gateway.envoyproxy.io/gatewayclass-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: tested
  listeners:
    - {name: https, protocol: HTTPS, port: 443, hostname: "*.example.com", tls: {certificateRefs: [{name: main-tls}]}}
---
apiVersion: v1
kind: Secret
metadata: {name: main-tls}
type: kubernetes.io/tls
data: {tls.crt: %s, tls.key: %s}
---
apiVersion: v1
kind: Service
metadata: {name: authzbridge}
spec:
  clusterIP: 192.0.2.1
  ports:
    - {name: http-public, protocol: TCP, port: %s}
    - {name: grpc, protocol: TCP, port: %s}
    - {name: http-hold, protocol: TCP, port: %s}
---
apiVersion: v1
kind: Service
metadata: {name: orders}
spec:
  clusterIP: 192.0.2.2
  ports:
    - {name: http, protocol: TCP, port: 80}
    - {name: grpc, protocol: TCP, port: 81, appProtocol: kubernetes.io/h2c}
