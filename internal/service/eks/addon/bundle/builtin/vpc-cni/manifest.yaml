apiVersion: v1
kind: ServiceAccount
metadata:
  name: aws-node
  namespace: kube-system
  labels: {app.kubernetes.io/instance: aws-vpc-cni, app.kubernetes.io/name: aws-node, k8s-app: aws-node}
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
      automountServiceAccountToken: false
      priorityClassName: system-node-critical
      hostNetwork: true
      terminationGracePeriodSeconds: 10
      tolerations: {{ .Values.tolerations }}
      affinity: {{ .Values.affinity }}
      containers:
        - name: aws-node
          image: {{ systemImage "cni-plugins" }}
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
      volumes:
        - name: cni-bin-dir
          hostPath: {path: /opt/cni/bin, type: DirectoryOrCreate}
        - name: cni-net-dir
          hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}
        - name: node-network
          hostPath: {path: /etc/slipway/network}
