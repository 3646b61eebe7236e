#!/bin/sh
# Installs Karpenter in the cluster of this name, which needs one node to run it on.
# It needs aws, kubectl and helm, and the variables of `slipway env`.
set -eu

cluster=${1:?usage: install.sh CLUSTER}
here=$(dirname "$0")
source=${KARPENTER_SOURCE:-$("$here/source.sh")}

aws cloudformation deploy --stack-name "karpenter-$cluster" --template-file "$here/stack.yaml" \
	--capabilities CAPABILITY_NAMED_IAM --parameter-overrides "ClusterName=$cluster"

# Spot needs this role once in each account, and the controller may not make it.
aws iam get-role --role-name AWSServiceRoleForEC2Spot >/dev/null 2>&1 ||
	aws iam create-service-linked-role --aws-service-name spot.amazonaws.com >/dev/null

network=$(aws eks describe-cluster --name "$cluster" --output text \
	--query 'cluster.resourcesVpcConfig.[subnetIds, [clusterSecurityGroupId]][]')
# shellcheck disable=SC2086 # a word for each id
aws ec2 create-tags --resources $network --tags "Key=karpenter.sh/discovery,Value=$cluster"

# The chart in a release's source still names the image of the release before, by its digest.
kubectl apply --server-side -f "$source/pkg/apis/crds"
helm upgrade --install karpenter "$source/charts/karpenter" --namespace kube-system --wait \
	--set "controller.image.tag=${source##*@v}" --set controller.image.digest= \
	--set "settings.clusterName=$cluster" --set "settings.interruptionQueue=$cluster" --set replicas=1

sed "s/CLUSTER_NAME/$cluster/" "$here/nodepool.yaml" | kubectl apply -f -
