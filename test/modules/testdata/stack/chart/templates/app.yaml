apiVersion: v1
kind: ServiceAccount
metadata: {name: chart}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: chart}
spec:
  selector: {matchLabels: {app: chart}}
  template:
    metadata: {labels: {app: chart}}
    spec:
      serviceAccountName: chart
      containers:
      - name: app
        image: {{ .Values.image | quote }}
