redis: {url: "redis://redis:6379/0"}
routes: [{name: any, hosts: [example.com], public: true}]
keys: [{env: BRIDGE_KEY}]
