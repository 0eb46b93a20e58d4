redis:
  url: rediss://redis:6379/0
  tls:
    caFile: /run/secrets/redis/ca.crt      # without it, the system's roots
    certFile: /run/secrets/redis/tls.crt   # these two only for mutual TLS
    keyFile: /run/secrets/redis/tls.key
routes: [{name: any, hosts: [example.com], public: true}]
keys: [{env: BRIDGE_KEY}]
