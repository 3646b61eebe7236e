apiVersion: v1
kind: ConfigMap
metadata:
  name: static-dns
  namespace: {{ .Namespace }}
data:
  Corefile: |
    .:5353 {
        ready
        prometheus :9153
        hosts /etc/static-dns/hosts
    }
  hosts: |
    {{- range $name, $address := .Values.records }}
    {{ $address }} {{ $name }}
    {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: static-dns
  namespace: {{ .Namespace }}
spec:
  selector: {app: static-dns}
  ports:
    - {name: dns, port: 53, targetPort: 5353, protocol: UDP}
{{- if .Vars.metricsService }}
---
apiVersion: v1
kind: Service
metadata:
  name: static-dns-metrics
  namespace: {{ .Namespace }}
spec:
  selector: {app: static-dns}
  ports:
    - {name: metrics, port: 9153}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: static-dns
  namespace: {{ .Namespace }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: static-dns}
  template:
    metadata:
      labels: {app: static-dns}
      annotations:
        # New records make new pods, so that they are served by the time the update ends.
        records: {{ checksum .Values.records }}
    spec:
      containers:
        - name: dns
          image: {{ systemImage "coredns:v1.12" }}
          args: [-conf, /etc/static-dns/Corefile]
          readinessProbe:
            httpGet: {path: /ready, port: 8181}
            periodSeconds: 1
          volumeMounts:
            - {name: config, mountPath: /etc/static-dns}
      volumes:
        - name: config
          configMap: {name: static-dns}
