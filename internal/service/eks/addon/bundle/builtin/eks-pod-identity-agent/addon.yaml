name: eks-pod-identity-agent
type: security
publisher: eks
owner: aws
versions:
  - name: v1.3.10-eksbuild.3
    standsInFor: [v1.0, v1.1, v1.2, v1.3]
defaults:
  resources: {}
  tolerations:
    - operator: Exists
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - {key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate]}
  nodeSelector: {}
  priorityClassName: system-node-critical
  podAnnotations: {}
  podLabels: {}
unsupported:
  - {path: agent.additionalArgs, feature: flags of AWS's own agent}
  - {path: daemonsets, feature: hybrid nodes}
