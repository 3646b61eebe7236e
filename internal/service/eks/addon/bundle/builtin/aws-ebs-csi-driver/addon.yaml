name: aws-ebs-csi-driver
type: storage
publisher: eks
owner: aws
versions:
  - name: v1.63.0-eksbuild.1
    standsInFor:
      [v1.35, v1.36, v1.37, v1.38, v1.39, v1.40, v1.41, v1.42, v1.43, v1.44, v1.45, v1.46, v1.47, v1.48, v1.49, v1.50, v1.51, v1.52,
       v1.53, v1.54, v1.55, v1.56, v1.57, v1.58, v1.59, v1.60, v1.61, v1.62, v1.63, v1.64, v1.65, v1.66, v1.67, v1.68, v1.69]
recommendedPolicies:
  ebs-csi-controller-sa: ["arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy"]
defaults:
  controller:
    replicaCount: 1
    resources:
      requests: {cpu: 10m, memory: 40Mi}
    nodeSelector: null
    affinity: null
    tolerations:
      - {key: CriticalAddonsOnly, operator: Exists}
      - {effect: NoExecute, operator: Exists, tolerationSeconds: 300}
    podAnnotations: {}
  node:
    resources:
      requests: {cpu: 10m, memory: 40Mi}
    nodeSelector: null
    tolerateAllTaints: true
    tolerations: null
    podAnnotations: {}
    enableWindows: false
  defaultStorageClass: {enabled: false}
unsupported:
  - {path: node.enableWindows, except: [false], feature: Windows nodes}
  - {path: controller.extraVolumeTags, feature: tags for every volume; use tagSpecification in a StorageClass}
  - {path: controller.volumeModificationFeature.enabled, except: [false], feature: modifying volumes by annotation}
  - {path: sidecars, feature: AWS's sidecars}
