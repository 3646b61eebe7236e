# Nothing here points at Slipway: the variables of `slipway env` do.
provider "aws" {}

variable "changed" {
  description = "Moves the version, tags, labels, scaling and an add-on's values to their second setting."
  default     = false
}

data "aws_availability_zones" "available" {
  filter {
    name   = "opt-in-status"
    values = ["opt-in-not-required"]
  }
}

locals {
  zones = slice(data.aws_availability_zones.available.names, 0, 2)
  tags  = var.changed ? tomap({ stage = "second", added = "yes" }) : tomap({ stage = "first", removed = "soon" })
}

module "vpc" {
  source  = "terraform-aws-modules/vpc/aws"
  version = "~> 6.6"

  name               = "stack"
  cidr               = "10.0.0.0/16"
  azs                = local.zones
  private_subnets    = ["10.0.0.0/20", "10.0.16.0/20"]
  public_subnets     = ["10.0.48.0/24", "10.0.49.0/24"]
  enable_nat_gateway = true
  single_nat_gateway = true
  tags               = local.tags
}

module "eks" {
  source  = "terraform-aws-modules/eks/aws"
  version = "~> 21.19"

  name               = "stack"
  kubernetes_version = var.changed ? "1.34" : "1.33"
  vpc_id             = module.vpc.vpc_id
  subnet_ids         = module.vpc.private_subnets
  tags               = local.tags

  # The Kubernetes and Helm providers call from outside the VPC, as the cluster's creator.
  endpoint_public_access                   = true
  enable_cluster_creator_admin_permissions = true

  addons = {
    vpc-cni                = { before_compute = true }
    eks-pod-identity-agent = { before_compute = true }
    kube-proxy             = {}
    coredns                = { configuration_values = jsonencode({ replicaCount = var.changed ? 1 : 2 }) }
  }

  eks_managed_node_groups = {
    main = {
      instance_types = ["m6i.large"]
      min_size       = 1
      desired_size   = 1
      max_size       = var.changed ? 3 : 2
      labels         = { stage = local.tags.stage }
    }
  }

  # Fargate pods are not in the nodes' security group, so they need a rule to reach CoreDNS there.
  node_security_group_additional_rules = {
    dns = { type = "ingress", protocol = "udp", from_port = 53, to_port = 53, cidr_blocks = [module.vpc.vpc_cidr_block] }
  }

  fargate_profiles = {
    serverless = { selectors = [{ namespace = "serverless" }] }
  }

  access_entries = {
    viewer = {
      principal_arn     = aws_iam_role.viewer.arn
      kubernetes_groups = [local.tags.stage]
      policy_associations = {
        view = {
          policy_arn   = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"
          access_scope = { type = "namespace", namespaces = ["default"] }
        }
      }
    }
  }
}

output "nodegroup" {
  value = split(":", module.eks.eks_managed_node_groups["main"].node_group_id)[1]
}

output "viewer" {
  value = aws_iam_role.viewer.arn
}

output "association" {
  value = aws_eks_pod_identity_association.chart.association_id
}
