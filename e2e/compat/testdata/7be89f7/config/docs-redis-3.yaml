redis:
  mode: cluster
  addresses: [redis-0:6379, redis-1:6379, redis-2:6379]   # the others are discovered
routes: [{name: any, hosts: [example.com], public: true}]
keys: [{env: BRIDGE_KEY}]
