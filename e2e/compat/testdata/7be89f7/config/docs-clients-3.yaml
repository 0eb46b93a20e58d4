# the bridge
check: {budget: 10s, maxWaiting: 512}
routes: [{name: any, hosts: [example.com], public: true}]
