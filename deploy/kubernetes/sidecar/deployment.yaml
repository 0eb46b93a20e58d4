apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: orders}
  template:
    metadata:
      labels: {app.kubernetes.io/name: orders}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        # The sockets have mode 0660, so the bridge and Envoy need a group in common.
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}

      initContainers:
        - name: authzbridge
          image: authzbridge
          restartPolicy: Always
          args: [serve, --config, /etc/proxy/bridge.yaml]
          terminationMessagePolicy: FallbackToLogsOnError
          ports:
            - {name: admin, containerPort: 9090}
          # The other containers wait for this probe, not for readiness: Envoy starts with a warm bridge.
          startupProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /livez, port: admin}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/proxy, readOnly: true}
            - {name: secrets, mountPath: /run/secrets/bridge, readOnly: true}
            - {name: sockets, mountPath: /run/authzbridge}

      containers:
        - name: envoy
          image: envoyproxy/envoy:distroless-v1.40.2
          args: [--config-path, /etc/proxy/envoy.yaml, --disable-hot-restart]
          ports:
            - {name: http, containerPort: 10000}
          readinessProbe:
            tcpSocket: {port: http}
            periodSeconds: 2
          # Envoy exits at once on SIGTERM. This covers the endpoint's withdrawal and a last exchange.
          lifecycle:
            preStop: {sleep: {seconds: 15}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/proxy, readOnly: true}
            - {name: sockets, mountPath: /run/authzbridge}

        # Your application. Have it listen on 127.0.0.1 if it can, so that Envoy is the only way in.
        - name: app
          image: traefik/whoami:v1.11
          args: [--port, "8000"]
          # Envoy answers 404 for a host that no outbound route has; list any such in no_proxy.
          env: [{name: http_proxy, value: "http://127.0.0.1:10001"}]
          lifecycle:
            preStop: {sleep: {seconds: 15}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}

      volumes:
        - name: config
          configMap: {name: orders-proxy}
        - name: secrets
          secret: {secretName: orders-bridge, defaultMode: 0440}
        - name: sockets
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
