# Working examples are in ci/. docs/deploying.md explains the choices.

# No image is published: build one with `make image`, push it, and give its tag or digest.
image:
  repository: ""
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# More than one needs config.redis, or mode: hold.
replicas: 2

# How the gateway asks: grpc (port 9001), hold (HTTP, port 9002) or mixed (both).
mode: grpc

# The configuration file, less listen, keys and shutdown, which the chart writes.
# It goes into a ConfigMap, so give each secret as {file: PATH} or {env: NAME}.
config: {}

# With config.routesFrom.kubernetes the chart installs the BridgeRoute CRD. Turn this off if another
# release has it, or if you apply files/bridgeroutes.yaml yourself.
installCRD: true

# true: a change to config reaches new pods only, so a bad one fails `helm upgrade --wait` and
# leaves the old pods serving.
# false: running pods reload what they can, and are replaced only for a setting that needs it.
rollOnEveryChange: true

keys:
  # Without one the chart generates a Secret and keeps its keys through upgrades. That takes a
  # cluster to look at: set this with `helm template` and the tools built on it, such as Argo CD.
  existingSecret: ""
  # Entries of that Secret. The first seals, all open.
  names: [key-1]

# Secrets to mount at /run/secrets/NAME, and ConfigMaps at /run/configmaps/NAME.
secrets: []
configMaps: []
env: []
extraVolumes: []
extraVolumeMounts: []

# TLS for the listeners grpc, http and public: {certFile, keyFile, clientCaFile} each. Not on Cilium.
tls: {}

# The pod's grace period follows from these two.
shutdown:
  # Keep serving this long after going unready, while the gateway drops the endpoint.
  delaySeconds: 5
  timeoutSeconds: 20

# The check ports return tokens, so only the gateway may reach them.
networkPolicy:
  enabled: true
  # NetworkPolicy peers for a gateway that runs as pods.
  gateway: []
  # For Cilium's gateway, which no pod selector matches: entities for a CiliumNetworkPolicy.
  ciliumEntities: []
  # NetworkPolicy peers that may reach the admin port. The kubelet's probes need none.
  monitoring: []

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# No CPU limit: a throttled pod loses up to 100 ms of a Check's 200.
resources:
  requests: {cpu: 250m, memory: 128Mi}
  limits: {memory: 512Mi}

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Empty spreads the pods over nodes where it can.
topologySpreadConstraints: []

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
