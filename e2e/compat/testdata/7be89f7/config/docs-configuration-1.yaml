listen:
  grpc: unix:/run/authzbridge/grpc.sock
  http:
    address: :9002
    tls: {certFile: tls.crt, keyFile: tls.key, clientCaFile: gateway-ca.crt}
routes: [{name: any, hosts: [example.com], public: true}]
