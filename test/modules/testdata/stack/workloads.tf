variable "image" {
  description = "The image of both workloads."
  type        = string
}

variable "secret" {
  description = "A text that must not reach etcd's files."
  type        = string
}

data "aws_eks_cluster_auth" "this" {
  name = module.eks.cluster_name
}

provider "kubernetes" {
  host                   = module.eks.cluster_endpoint
  cluster_ca_certificate = base64decode(module.eks.cluster_certificate_authority_data)
  token                  = data.aws_eks_cluster_auth.this.token
}

provider "helm" {
  kubernetes = {
    host                   = module.eks.cluster_endpoint
    cluster_ca_certificate = base64decode(module.eks.cluster_certificate_authority_data)
    token                  = data.aws_eks_cluster_auth.this.token
  }
}

resource "kubernetes_namespace_v1" "serverless" {
  metadata {
    name = "serverless"
  }
  depends_on = [module.eks]
}

resource "kubernetes_secret_v1" "canary" {
  metadata {
    name      = "canary"
    namespace = kubernetes_namespace_v1.serverless.id
  }
  data = { text = var.secret }
}

# This one is stored in clear text, which shows that the search for the Secret looks in the right files.
resource "kubernetes_config_map_v1" "canary" {
  metadata {
    name      = "canary"
    namespace = kubernetes_namespace_v1.serverless.id
  }
  data = { text = strrev(var.secret) }
}

resource "kubernetes_service_account_v1" "irsa" {
  metadata {
    name        = "irsa"
    namespace   = kubernetes_namespace_v1.serverless.id
    annotations = { "eks.amazonaws.com/role-arn" = aws_iam_role.irsa.arn }
  }
}

resource "kubernetes_deployment_v1" "irsa" {
  metadata {
    name      = "irsa"
    namespace = kubernetes_namespace_v1.serverless.id
  }
  spec {
    selector {
      match_labels = { app = "irsa" }
    }
    template {
      metadata {
        labels = { app = "irsa" }
      }
      spec {
        service_account_name = kubernetes_service_account_v1.irsa.metadata[0].name
        container {
          name  = "app"
          image = var.image
        }
      }
    }
  }
}

resource "helm_release" "chart" {
  name       = "chart"
  chart      = "${path.module}/chart"
  set        = [{ name = "image", value = var.image }]
  depends_on = [module.eks, aws_eks_pod_identity_association.chart]
}
