apiVersion: v1
kind: ServiceAccount
metadata:
  name: kube-proxy
  namespace: kube-system
  labels: {eks.amazonaws.com/component: kube-proxy, k8s-app: kube-proxy}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: eks:kube-proxy
  labels: {eks.amazonaws.com/component: kube-proxy, k8s-app: kube-proxy}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-proxier"}
subjects:
  - {kind: ServiceAccount, name: kube-proxy, namespace: kube-system}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kube-proxy
  namespace: kube-system
  labels: {eks.amazonaws.com/component: kube-proxy, k8s-app: kube-proxy}
data:
  # The kubernetes Service has no route until kube-proxy makes one.
  kubeconfig: |
    apiVersion: v1
    kind: Config
    current-context: default
    contexts:
      - name: default
        context: {cluster: default, user: default}
    clusters:
      - name: default
        cluster:
          server: https://{{ .Cluster.APIHost }}
          certificate-authority: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
    users:
      - name: default
        user:
          tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kube-proxy-config
  namespace: kube-system
  labels: {eks.amazonaws.com/component: kube-proxy, k8s-app: kube-proxy}
data:
  # The zeros keep kube-proxy from changing settings that a node shares with its host.
  config: |
    apiVersion: kubeproxy.config.k8s.io/v1alpha1
    kind: KubeProxyConfiguration
    mode: nftables
    clientConnection:
      kubeconfig: /var/lib/kube-proxy/kubeconfig
    conntrack:
      maxPerCore: 0
      tcpCloseWaitTimeout: 0s
      tcpEstablishedTimeout: 0s
    oomScoreAdj: 0
    healthzBindAddress: 0.0.0.0:10256
    metricsBindAddress: 0.0.0.0:10249
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kube-proxy
  namespace: kube-system
  labels: {eks.amazonaws.com/component: kube-proxy, k8s-app: kube-proxy}
spec:
  selector:
    matchLabels: {k8s-app: kube-proxy}
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        k8s-app: kube-proxy
        {{- range $key, $value := .Values.podLabels }}
        {{ $key }}: {{ $value }}
        {{- end }}
      annotations: {{ or .Values.podAnnotations nil }}
    spec:
      serviceAccountName: kube-proxy
      priorityClassName: system-node-critical
      hostNetwork: true
      tolerations:
        - operator: Exists
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate]}
      containers:
        - name: kube-proxy
          image: {{ systemImage .Vars.image }}
          args:
            - --config=/var/lib/kube-proxy-config/config
            - --hostname-override=$(NODE_NAME)
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}
          resources: {{ .Values.resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          startupProbe:
            httpGet: {path: /livez, port: 10256}
            periodSeconds: 1
            failureThreshold: 300
          securityContext: {privileged: true}
          volumeMounts:
            - {name: kubeconfig, mountPath: /var/lib/kube-proxy}
            - {name: config, mountPath: /var/lib/kube-proxy-config}
      volumes:
        - name: kubeconfig
          configMap: {name: kube-proxy}
        - name: config
          configMap: {name: kube-proxy-config}
