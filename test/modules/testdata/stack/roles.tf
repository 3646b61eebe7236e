data "aws_caller_identity" "current" {}

resource "aws_iam_role" "viewer" {
  name = "viewer"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = data.aws_caller_identity.current.account_id } }]
  })
}

resource "aws_iam_role" "irsa" {
  name = "irsa"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRoleWithWebIdentity"
      Principal = { Federated = module.eks.oidc_provider_arn }
      Condition = { StringEquals = { "${module.eks.oidc_provider}:sub" = "system:serviceaccount:serverless:irsa" } }
    }]
  })
}

resource "aws_iam_role" "pod_identity" {
  name = "pod-identity"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = ["sts:AssumeRole", "sts:TagSession"], Principal = { Service = "pods.eks.amazonaws.com" } }]
  })
}

resource "aws_eks_pod_identity_association" "chart" {
  cluster_name    = module.eks.cluster_name
  namespace       = "default"
  service_account = "chart"
  role_arn        = aws_iam_role.pod_identity.arn
  tags            = local.tags
}
