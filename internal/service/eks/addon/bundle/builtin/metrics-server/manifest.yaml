{{- define "labels" }}{app.kubernetes.io/instance: metrics-server, app.kubernetes.io/name: metrics-server}{{ end }}
{{- define "subjects" }}
  - kind: ServiceAccount
    name: metrics-server
    namespace: {{ .Namespace }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: metrics-server
  namespace: {{ .Namespace }}
  labels: {{ template "labels" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:metrics-server
  labels: {{ template "labels" }}
rules:
  - {apiGroups: [""], resources: [nodes/metrics], verbs: [get]}
  - {apiGroups: [""], resources: [nodes, pods], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:metrics-server-aggregated-reader
  labels:
    app.kubernetes.io/instance: metrics-server
    app.kubernetes.io/name: metrics-server
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [metrics.k8s.io], resources: [nodes, pods], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:metrics-server
  labels: {{ template "labels" }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:metrics-server"}
subjects: {{- template "subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: metrics-server:system:auth-delegator
  labels: {{ template "labels" }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
subjects: {{- template "subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: metrics-server-auth-reader
  namespace: kube-system
  labels: {{ template "labels" }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: {{- template "subjects" . }}
---
apiVersion: v1
kind: Service
metadata:
  name: metrics-server
  namespace: {{ .Namespace }}
  labels: {{ template "labels" }}
spec:
  selector: {{ template "labels" }}
  ports:
    - {name: https, port: 443, protocol: TCP, targetPort: https}
{{- with .Values.podDisruptionBudget }}{{ if .enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: metrics-server
  namespace: {{ $.Namespace }}
  labels: {{ template "labels" }}
spec:
  selector:
    matchLabels: {{ template "labels" }}
  {{- if and (eq .minAvailable nil) (eq .maxUnavailable nil) }}
  maxUnavailable: 1
  {{- else }}
  minAvailable: {{ .minAvailable }}
  maxUnavailable: {{ .maxUnavailable }}
  {{- end }}
{{- end }}{{ end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: metrics-server
  namespace: {{ .Namespace }}
  labels: {{ template "labels" }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{ template "labels" }}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: metrics-server
        app.kubernetes.io/name: metrics-server
        {{- range $key, $value := .Values.podLabels }}
        {{ $key }}: {{ $value }}
        {{- end }}
      annotations: {{ or .Values.podAnnotations nil }}
    spec:
      serviceAccountName: metrics-server
      priorityClassName: system-cluster-critical
      nodeSelector: {{ .Values.nodeSelector }}
      tolerations: {{ .Values.tolerations }}
      affinity: {{ .Values.affinity }}
      topologySpreadConstraints: {{ .Values.topologySpreadConstraints }}
      containers:
        - name: metrics-server
          image: {{ systemImage "metrics-server" }}
          args:
            - --secure-port=10251
            - --cert-dir=/tmp
            - --kubelet-preferred-address-types=InternalIP
            - --kubelet-use-node-status-port
            # It is ready after its second scrape, and this is the shortest interval that it takes.
            - --metric-resolution=10s
            - --kubelet-request-timeout=8s
          resources: {{ .Values.resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          ports:
            - {name: https, containerPort: 10251, protocol: TCP}
          startupProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            runAsUser: 1000
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta1.metrics.k8s.io
  labels: {{ template "labels" }}
spec:
  group: metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  # metrics-server makes its own serving certificate at each start.
  insecureSkipTLSVerify: true
  service:
    name: metrics-server
    namespace: {{ .Namespace }}
    port: 443
