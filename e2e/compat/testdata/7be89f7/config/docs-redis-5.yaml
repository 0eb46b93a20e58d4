redis:
  url: redis://redis:6379/0
  username: authzbridge
  password: {file: /run/secrets/redis/password}
routes: [{name: any, hosts: [example.com], public: true}]
keys: [{env: BRIDGE_KEY}]
