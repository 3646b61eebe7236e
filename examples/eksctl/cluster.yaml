# eval "$(slipway env)" && eksctl create cluster -f cluster.yaml
# Nothing here is special to Slipway. docs/eksctl.md goes on from this cluster.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: shop
  region: us-east-1
  version: "1.33"

iam:
  withOIDC: true

managedNodeGroups:
  - name: managed
    instanceType: t3.medium
    desiredCapacity: 1
    maxSize: 3
    privateNetworking: true

nodeGroups:
  - name: own
    instanceType: t3.medium
    desiredCapacity: 1
    maxSize: 3
