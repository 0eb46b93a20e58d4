redis:
  mode: sentinel
  masterName: bridge
  addresses: [sentinel-0:26379, sentinel-1:26379, sentinel-2:26379]
routes: [{name: any, hosts: [example.com], public: true}]
keys: [{env: BRIDGE_KEY}]
