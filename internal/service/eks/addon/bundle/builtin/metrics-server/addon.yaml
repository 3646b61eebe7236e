name: metrics-server
type: observability
publisher: eks
owner: community
versions:
  - name: v0.8.1-eksbuild.15
    standsInFor: [v0.7, v0.8, v0.9]
defaults:
  replicas: 1
  resources:
    limits: {memory: 400Mi}
    requests: {cpu: 100m, memory: 200Mi}
  nodeSelector: null
  tolerations:
    - {key: CriticalAddonsOnly, operator: Exists}
  affinity: null
  topologySpreadConstraints: null
  podAnnotations: {}
  podLabels: {}
  podDisruptionBudget: {enabled: false, minAvailable: null, maxUnavailable: null}
