{{- $repository := required "image.repository is required: no image is published" .Values.image.repository -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "freshet.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      {{- include "freshet.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "freshet.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- /* freshet drains for up to 20 s. */}}
      terminationGracePeriodSeconds: {{ add .Values.preStopSeconds 25 }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{- toYaml (dict $key .) | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "freshet.selector" . | nindent 14 }}
        {{- end }}
      containers:
        - name: freshet
          image: {{ printf "%s:%v" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          {{- /* freshet reloads everything but its addresses, so only they are in the pod's template. */}}
          args:
            - --config=/etc/freshet/config/freshet.yaml
            - --listen={{ .Values.listenHost }}:{{ .Values.httpPort }}
            {{- if .Values.grpc.enabled }}
            - --grpc-listen={{ .Values.listenHost }}:{{ .Values.grpc.port }}
            {{- end }}
          ports:
            - name: http
              containerPort: {{ .Values.httpPort }}
            {{- if .Values.grpc.enabled }}
            - name: grpc
              containerPort: {{ .Values.grpc.port }}
            {{- end }}
          readinessProbe:
            httpGet:
              path: /-/ready
              port: http
              scheme: {{ include "freshet.scheme" . | upper }}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet:
              path: /-/healthy
              port: http
              scheme: {{ include "freshet.scheme" . | upper }}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              exec:
                command: [sleep, {{ .Values.preStopSeconds | quote }}]
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          {{- /* Whole folders: the kubelet never updates a file that is mounted by subPath. */}}
          volumeMounts:
            - name: config
              mountPath: /etc/freshet/config
              readOnly: true
            {{- range $index, $name := .Values.secrets }}
            - name: secret-{{ $index }}
              mountPath: /etc/freshet/secrets/{{ $name }}
              readOnly: true
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "freshet.name" . }}
        {{- range $index, $name := .Values.secrets }}
        - name: secret-{{ $index }}
          secret:
            secretName: {{ $name | quote }}
            defaultMode: 288 # 0440
        {{- end }}
