# install.sh puts the cluster's name in place of the word in capitals.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  role: KarpenterNodeRole-CLUSTER_NAME
  amiSelectorTerms:
    - alias: al2023@latest
  subnetSelectorTerms:
    - tags: {karpenter.sh/discovery: CLUSTER_NAME}
  securityGroupSelectorTerms:
    - tags: {karpenter.sh/discovery: CLUSTER_NAME}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: kubernetes.io/arch, operator: In, values: [amd64]} # the host's
        - {key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand]}
        - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
  limits: {nodes: 4}
  disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 10s}
