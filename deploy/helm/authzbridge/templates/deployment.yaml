{{- $name := include "authzbridge.name" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "authzbridge.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  # Gives the gateway time to learn of a new pod before an old one leaves.
  minReadySeconds: 5
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "authzbridge.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "authzbridge.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/config" (include "authzbridge.configChecksum" .)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: {{ not (empty (include "authzbridge.watches" .)) }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.shutdown.delaySeconds .Values.shutdown.timeoutSeconds 5 }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $field, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "authzbridge.selector" . | nindent 14 }}
        {{- end }}
      containers:
        - name: authzbridge
          image: {{ include "authzbridge.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve, --config, /etc/authzbridge/config.yaml]
          # A configuration error then shows in `kubectl describe pod`.
          terminationMessagePolicy: FallbackToLogsOnError
          {{- with .Values.env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            {{- range $port, $number := include "authzbridge.ports" . | fromYaml }}
            - {name: {{ $port }}, containerPort: {{ $number }}}
            {{- end }}
          # Only readiness follows the gates. A restart cannot cure a pod that waits for its
          # provider, and would take away the /readyz that says so.
          readinessProbe:
            httpGet: {path: /readyz, port: http-admin}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /livez, port: http-admin}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            {{- if .Values.rollOnEveryChange }}
            # The kubelet never updates a subPath, so running pods stay as they are during a bad upgrade.
            {{- range prepend .Values.keys.names "config.yaml" }}
            - {name: config, mountPath: /etc/authzbridge/{{ . }}, subPath: {{ quote . }}, readOnly: true}
            {{- end }}
            {{- else }}
            - {name: config, mountPath: /etc/authzbridge, readOnly: true}
            {{- end }}
            {{- range $i, $secret := .Values.secrets }}
            - {name: secret-{{ $i }}, mountPath: /run/secrets/{{ $secret }}, readOnly: true}
            {{- end }}
            {{- range $i, $configMap := .Values.configMaps }}
            - {name: configmap-{{ $i }}, mountPath: /run/configmaps/{{ $configMap }}, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        # One volume, so that a new key and the configuration that names it arrive together.
        - name: config
          projected:
            defaultMode: 0440
            sources:
              - configMap: {name: {{ $name }}}
              - secret: {name: {{ .Values.keys.existingSecret | default $name | quote }}}
        {{- range $i, $secret := .Values.secrets }}
        - name: secret-{{ $i }}
          secret: {secretName: {{ quote $secret }}, defaultMode: 0440}
        {{- end }}
        {{- range $i, $configMap := .Values.configMaps }}
        - name: configmap-{{ $i }}
          configMap: {name: {{ quote $configMap }}}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
