# Pods that stay Pending until Karpenter makes a node for them.
apiVersion: apps/v1
kind: Deployment
metadata: {name: work}
spec:
  selector:
    matchLabels: {app: work}
  template:
    metadata:
      labels: {app: work}
    spec:
      nodeSelector: {karpenter.sh/nodepool: default}
      containers:
        - name: idle
          image: registry.slipway.internal/pause:v1
          resources:
            requests: {cpu: "1", memory: 256Mi}
