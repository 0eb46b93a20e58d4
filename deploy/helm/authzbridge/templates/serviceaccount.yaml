# It has permissions only if routes come from BridgeRoutes. It also gives the bridge an identity of its own in a mesh.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "authzbridge.metadata" . | nindent 2 }}
automountServiceAccountToken: false
