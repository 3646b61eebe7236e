apiVersion: v1
kind: ServiceAccount
metadata:
  name: coredns
  namespace: kube-system
  labels: {eks.amazonaws.com/component: coredns, k8s-app: kube-dns}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:coredns
  labels: {eks.amazonaws.com/component: coredns, k8s-app: kube-dns}
rules:
  - {apiGroups: [""], resources: [endpoints, namespaces, pods, services], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:coredns
  labels: {eks.amazonaws.com/component: coredns, k8s-app: kube-dns}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:coredns"}
subjects:
  - {kind: ServiceAccount, name: coredns, namespace: kube-system}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: coredns
  namespace: kube-system
  labels: {eks.amazonaws.com/component: coredns, k8s-app: kube-dns}
data:
  Corefile: {{ .Values.corefile }}
---
apiVersion: v1
kind: Service
metadata:
  name: kube-dns
  namespace: kube-system
  labels:
    eks.amazonaws.com/component: kube-dns
    k8s-app: kube-dns
    kubernetes.io/cluster-service: "true"
    kubernetes.io/name: CoreDNS
  annotations: {prometheus.io/port: "9153", prometheus.io/scrape: "true"}
spec:
  clusterIP: {{ .Cluster.DNSAddress }}
  selector: {k8s-app: kube-dns}
  ports:
    - {name: dns, port: 53, protocol: UDP}
    - {name: dns-tcp, port: 53, protocol: TCP}
    - {name: metrics, port: 9153, protocol: TCP}
{{- with .Values.podDisruptionBudget }}{{ if .enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: coredns
  namespace: kube-system
  labels: {eks.amazonaws.com/component: coredns, k8s-app: kube-dns}
spec:
  selector:
    matchLabels: {eks.amazonaws.com/component: coredns, k8s-app: kube-dns}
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
  name: coredns
  namespace: kube-system
  labels: {eks.amazonaws.com/component: coredns, k8s-app: kube-dns, kubernetes.io/name: CoreDNS}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels: {eks.amazonaws.com/component: coredns, k8s-app: kube-dns}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      # One old pod must keep answering until a new one does.
      maxUnavailable: {{ if gt .Values.replicaCount 1 }}1{{ else }}0{{ end }}
      maxSurge: 25%
  template:
    metadata:
      labels:
        eks.amazonaws.com/component: coredns
        k8s-app: kube-dns
        {{- range $key, $value := .Values.podLabels }}
        {{ $key }}: {{ $value }}
        {{- end }}
      annotations:
        # A running CoreDNS ignores a Corefile that it cannot load. Only new pods show that it is broken.
        eks.slipway.internal/corefile: {{ checksum .Values.corefile }}
        {{- with index .Values "computeType" }}
        eks.amazonaws.com/compute-type: {{ . }}
        {{- end }}
        {{- range $key, $value := .Values.podAnnotations }}
        {{ $key }}: {{ $value }}
        {{- end }}
    spec:
      serviceAccountName: coredns
      priorityClassName: system-cluster-critical
      dnsPolicy: Default
      nodeSelector: {{ .Values.nodeSelector }}
      tolerations: {{ .Values.tolerations }}
      affinity: {{ .Values.affinity }}
      topologySpreadConstraints: {{ .Values.topologySpreadConstraints }}
      containers:
        - name: coredns
          image: {{ systemImage .Vars.image }}
          args: [-conf, /etc/coredns/Corefile]
          resources: {{ .Values.resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          ports:
            - {name: dns, containerPort: 53, protocol: UDP}
            - {name: dns-tcp, containerPort: 53, protocol: TCP}
            - {name: metrics, containerPort: 9153, protocol: TCP}
          readinessProbe:
            httpGet: {path: /ready, port: 8181}
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 10
          livenessProbe:
            httpGet: {path: /health, port: 8080}
            initialDelaySeconds: 60
            timeoutSeconds: 5
            failureThreshold: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {add: [NET_BIND_SERVICE], drop: [ALL]}
          volumeMounts:
            - {name: config-volume, mountPath: /etc/coredns, readOnly: true}
      volumes:
        - name: config-volume
          configMap: {name: coredns}
