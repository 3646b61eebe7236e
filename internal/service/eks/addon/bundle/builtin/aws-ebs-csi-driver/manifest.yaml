apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: ebs.csi.aws.com
  labels: {app.kubernetes.io/name: aws-ebs-csi-driver}
spec: {attachRequired: true, podInfoOnMount: false, fsGroupPolicy: File}
{{- if .Values.defaultStorageClass.enabled }}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: ebs-csi-default-sc
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
allowVolumeExpansion: true
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ebs-csi-controller-sa
  namespace: {{ .Namespace }}
  labels: {app.kubernetes.io/name: aws-ebs-csi-driver}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ebs-csi-controller-role
  labels: {app.kubernetes.io/name: aws-ebs-csi-driver}
rules:
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumeclaims/status], verbs: [list, watch, update]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, list]}
  - {apiGroups: [""], resources: [events], verbs: [get, create, update]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments, volumeattachments/status], verbs: [list, watch, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ebs-csi-controller-binding
  labels: {app.kubernetes.io/name: aws-ebs-csi-driver}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ebs-csi-controller-role}
subjects:
  - {kind: ServiceAccount, name: ebs-csi-controller-sa, namespace: "{{ .Namespace }}"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ebs-csi-controller
  namespace: {{ .Namespace }}
  labels: {app.kubernetes.io/name: aws-ebs-csi-driver}
spec:
  replicas: {{ .Values.controller.replicaCount }}
  selector:
    matchLabels: {app: ebs-csi-controller, app.kubernetes.io/name: aws-ebs-csi-driver}
  template:
    metadata:
      labels: {app: ebs-csi-controller, app.kubernetes.io/name: aws-ebs-csi-driver}
      annotations: {{ or .Values.controller.podAnnotations nil }}
    spec:
      serviceAccountName: ebs-csi-controller-sa
      priorityClassName: system-cluster-critical
      tolerations: {{ .Values.controller.tolerations }}
      affinity: {{ .Values.controller.affinity }}
      nodeSelector: {{ .Values.controller.nodeSelector }}
      containers:
        - name: ebs-plugin
          image: {{ systemImage "ebs-csi-driver" }}
          args: [ebs-controller, "--region={{ .Cluster.Region }}", "--cluster={{ .Cluster.Name }}"]
          resources: {{ .Values.controller.resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ebs-csi-node-sa
  namespace: {{ .Namespace }}
  labels: {app.kubernetes.io/name: aws-ebs-csi-driver}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ebs-csi-node-role
  labels: {app.kubernetes.io/name: aws-ebs-csi-driver}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ebs-csi-node-getter-binding
  labels: {app.kubernetes.io/name: aws-ebs-csi-driver}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ebs-csi-node-role}
subjects:
  - {kind: ServiceAccount, name: ebs-csi-node-sa, namespace: "{{ .Namespace }}"}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ebs-csi-node
  namespace: {{ .Namespace }}
  labels: {app.kubernetes.io/name: aws-ebs-csi-driver}
spec:
  selector:
    matchLabels: {app: ebs-csi-node, app.kubernetes.io/name: aws-ebs-csi-driver}
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels: {app: ebs-csi-node, app.kubernetes.io/name: aws-ebs-csi-driver}
      annotations: {{ or .Values.node.podAnnotations nil }}
    spec:
      serviceAccountName: ebs-csi-node-sa
      priorityClassName: system-node-critical
      {{- if .Values.node.tolerateAllTaints }}
      tolerations: [{operator: Exists}]
      {{- else }}
      tolerations: {{ .Values.node.tolerations }}
      {{- end }}
      nodeSelector: {{ .Values.node.nodeSelector }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate]}
      containers:
        - name: ebs-plugin
          image: {{ systemImage "ebs-csi-driver" }}
          args: [ebs-node, $(NODE_NAME)]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}
          resources: {{ .Values.node.resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext: {privileged: true}
          volumeMounts:
            - {name: kubelet-dir, mountPath: /var/lib/kubelet, mountPropagation: Bidirectional}
            - {name: device-dir, mountPath: /dev}
      volumes:
        - name: kubelet-dir
          hostPath: {path: /var/lib/kubelet, type: Directory}
        - name: device-dir
          hostPath: {path: /dev, type: Directory}
