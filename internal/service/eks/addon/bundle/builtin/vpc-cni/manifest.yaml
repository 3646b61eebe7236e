{{- $policies := eq .Values.enableNetworkPolicy "true" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: aws-node
  namespace: kube-system
  labels: {app.kubernetes.io/instance: aws-vpc-cni, app.kubernetes.io/name: aws-node, k8s-app: aws-node}
{{- if $policies }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: aws-node
  labels: {app.kubernetes.io/instance: aws-vpc-cni, app.kubernetes.io/name: aws-node, k8s-app: aws-node}
rules:
  - {apiGroups: [""], resources: [namespaces, pods], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: aws-node
  labels: {app.kubernetes.io/instance: aws-vpc-cni, app.kubernetes.io/name: aws-node, k8s-app: aws-node}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: aws-node}
subjects:
  - {kind: ServiceAccount, name: aws-node, namespace: kube-system}
{{- end }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: aws-node
  namespace: kube-system
  labels: {app.kubernetes.io/instance: aws-vpc-cni, app.kubernetes.io/name: aws-node, k8s-app: aws-node}
spec:
  selector:
    matchLabels: {k8s-app: aws-node}
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: aws-vpc-cni
        app.kubernetes.io/name: aws-node
        k8s-app: aws-node
        {{- range $key, $value := .Values.podLabels }}
        {{ $key }}: {{ $value }}
        {{- end }}
      annotations: {{ or .Values.podAnnotations nil }}
    spec:
      serviceAccountName: aws-node
      automountServiceAccountToken: {{ $policies }}
      priorityClassName: system-node-critical
      hostNetwork: true
      terminationGracePeriodSeconds: 10
      tolerations: {{ .Values.tolerations }}
      affinity: {{ .Values.affinity }}
      containers:
        - name: aws-node
          image: {{ systemImage "cni-plugins" }}
          {{- if $policies }}
          args: [--with-network-policy]
          {{- end }}
          securityContext:
            capabilities: {add: [NET_ADMIN]}
          env:
            {{- range $name, $value := .Values.env }}
            - name: {{ $name }}
              value: {{ $value }}
            {{- end }}
          resources: {{ .Values.resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: cni-bin-dir, mountPath: /host/opt/cni/bin}
            - {name: cni-net-dir, mountPath: /host/etc/cni/net.d}
            - {name: node-network, mountPath: /host/etc/slipway/network, readOnly: true}
        {{- if $policies }}
        - name: aws-eks-nodeagent
          image: {{ systemImage "cni-plugins" }}
          command: [slipway, internal, network-policy]
          args: ["--server=https://{{ .Cluster.APIHost }}", "--node-name=$(NODE_NAME)", "--node-address=$(NODE_ADDRESS)"]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}
            - name: NODE_ADDRESS
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: status.hostIP}
          terminationMessagePolicy: FallbackToLogsOnError
          startupProbe:
            tcpSocket: {host: 127.0.0.1, port: 8163}
            periodSeconds: 1
            failureThreshold: 300
          securityContext:
            capabilities: {add: [NET_ADMIN]}
        {{- end }}
      volumes:
        - name: cni-bin-dir
          hostPath: {path: /opt/cni/bin, type: DirectoryOrCreate}
        - name: cni-net-dir
          hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}
        - name: node-network
          hostPath: {path: /etc/slipway/network}
