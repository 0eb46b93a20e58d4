listen:
  http: :9002    # it returns tokens: only the gateway may reach it
routes: [{name: any, hosts: [example.com], public: true}]
