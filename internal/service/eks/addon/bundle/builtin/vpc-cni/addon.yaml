name: vpc-cni
type: networking
publisher: eks
owner: aws
fixedNamespace: true
versions:
  - name: v1.22.4-eksbuild.3
    standsInFor: [v1.16, v1.17, v1.18, v1.19, v1.20, v1.21, v1.22]
recommendedPolicies:
  aws-node: ["arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"]
defaults:
  enableNetworkPolicy: "false"
  env:
    AWS_VPC_K8S_CNI_LOGLEVEL: DEBUG
    ENABLE_PREFIX_DELEGATION: "false"
    WARM_ENI_TARGET: "1"
    WARM_PREFIX_TARGET: "1"
  resources:
    requests: {cpu: 25m}
  tolerations:
    - operator: Exists
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - {key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate]}
  podAnnotations: {}
  podLabels: {}
unsupported:
  - {path: enableWindowsIpam, except: ["false"], feature: Windows nodes}
  - {path: eniConfig.create, except: ["false"], feature: custom networking}
  - {path: env.AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG, except: ["false"], feature: custom networking}
  - {path: env.ENABLE_POD_ENI, except: ["false"], feature: security groups for pods}
  - {path: env.NETWORK_POLICY_ENFORCING_MODE, except: [standard], feature: denying traffic to new pods until their policies hold}
  - {path: env.ENABLE_BANDWIDTH_PLUGIN, except: ["false"], feature: the bandwidth plugin}
  - {path: env.ANNOTATE_POD_IP, except: ["false"], feature: annotating pods with their addresses}
  - {path: env.ENABLE_V6_EGRESS, except: ["false"], feature: IPv6}
  - {path: env.AWS_VPC_ENI_MTU, except: ["9001"], feature: changing the MTU}
  - {path: env.POD_MTU, except: ["9001"], feature: changing the MTU}
