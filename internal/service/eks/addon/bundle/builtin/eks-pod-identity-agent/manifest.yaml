apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: eks-pod-identity-agent
  namespace: {{ .Namespace }}
  labels: {app.kubernetes.io/instance: eks-pod-identity-agent, app.kubernetes.io/name: eks-pod-identity-agent}
spec:
  selector:
    matchLabels: {app.kubernetes.io/instance: eks-pod-identity-agent, app.kubernetes.io/name: eks-pod-identity-agent}
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: eks-pod-identity-agent
        app.kubernetes.io/name: eks-pod-identity-agent
        # A role given to the namespace's default service account is not meant for the agent.
        eks.amazonaws.com/skip-pod-identity-webhook: "true"
        {{- range $key, $value := .Values.podLabels }}
        {{ $key }}: {{ $value }}
        {{- end }}
      annotations: {{ or .Values.podAnnotations nil }}
    spec:
      automountServiceAccountToken: false
      priorityClassName: {{ .Values.priorityClassName }}
      hostNetwork: true
      terminationGracePeriodSeconds: 10
      tolerations: {{ .Values.tolerations }}
      affinity: {{ .Values.affinity }}
      nodeSelector: {{ or .Values.nodeSelector nil }}
      containers:
        - name: eks-pod-identity-agent
          image: {{ systemImage "pod-identity-agent" }}
          args:
            - {{ .Cluster.Region }}
            - {{ .Cluster.Name }}
          resources: {{ .Values.resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL], add: [NET_ADMIN, NET_BIND_SERVICE]}
          readinessProbe:
            httpGet: {host: 169.254.170.23, port: 80, path: /readyz}
            periodSeconds: 2
            timeoutSeconds: 5
