# A cluster with one node group, from the AWS provider's own resources.
# Nothing here names Slipway: `eval "$(slipway env)"` points the provider at it.

terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.46"
    }
  }
}

provider "aws" {
  default_tags {
    tags = { example = var.name }
  }
}

variable "name" {
  description = "The cluster's name, which also begins the names of its roles."
  default     = "example"
}

variable "nodes" {
  description = "How many nodes the group has."
  default     = 1
}

output "update_kubeconfig" {
  value = "aws eks update-kubeconfig --name ${aws_eks_cluster.this.name}"
}
