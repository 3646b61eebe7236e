Description: The roles and the interruption queue of Karpenter in one cluster
Parameters:
  ClusterName: {Type: String}

Resources:
  NodeRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Sub KarpenterNodeRole-${ClusterName}
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns:
        - arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy
        - arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy
        - arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryPullOnly
  NodeAccess:
    Type: AWS::EKS::AccessEntry
    Properties: {ClusterName: !Ref ClusterName, PrincipalArn: !GetAtt NodeRole.Arn, Type: EC2_LINUX}

  PodIdentityAgent:
    Type: AWS::EKS::Addon
    Properties: {ClusterName: !Ref ClusterName, AddonName: eks-pod-identity-agent}
  ControllerIdentity:
    Type: AWS::EKS::PodIdentityAssociation
    Properties: {ClusterName: !Ref ClusterName, Namespace: kube-system, ServiceAccount: karpenter, RoleArn: !GetAtt ControllerRole.Arn}
  ControllerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: pods.eks.amazonaws.com}, Action: ["sts:AssumeRole", "sts:TagSession"]}]
      ManagedPolicyArns: [!Ref ControllerPolicy]
  # The controller can make only what it tags for this cluster, and change only what is so tagged.
  # The document is text, since the cluster's name is part of some keys.
  ControllerPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument: !Sub |
        {"Version": "2012-10-17", "Statement": [
          {"Sid": "Look", "Effect": "Allow", "Resource": "*",
           "Action": ["ec2:Describe*", "pricing:GetProducts", "iam:GetInstanceProfile", "iam:ListInstanceProfiles"]},
          {"Sid": "FindImages", "Effect": "Allow", "Action": "ssm:GetParameter", "Resource": "arn:aws:ssm:${AWS::Region}::parameter/aws/service/*"},
          {"Sid": "FindCluster", "Effect": "Allow", "Action": "eks:DescribeCluster",
           "Resource": "arn:aws:eks:${AWS::Region}:${AWS::AccountId}:cluster/${ClusterName}"},
          {"Sid": "HearWarnings", "Effect": "Allow", "Action": ["sqs:GetQueueUrl", "sqs:ReceiveMessage", "sqs:DeleteMessage"], "Resource": "${Queue.Arn}"},

          {"Sid": "LaunchInto", "Effect": "Allow", "Action": ["ec2:CreateFleet", "ec2:RunInstances"],
           "Resource": ["arn:aws:ec2:*::image/*", "arn:aws:ec2:*:*:subnet/*", "arn:aws:ec2:*:*:security-group/*"]},
          {"Sid": "MakeTagged", "Effect": "Allow", "Resource": "*",
           "Action": ["ec2:CreateFleet", "ec2:RunInstances", "ec2:CreateLaunchTemplate", "iam:CreateInstanceProfile", "iam:TagInstanceProfile"],
           "Condition": {"StringEquals": {"aws:RequestTag/kubernetes.io/cluster/${ClusterName}": "owned"}}},
          {"Sid": "TagWhileMaking", "Effect": "Allow", "Action": "ec2:CreateTags", "Resource": "*",
           "Condition": {"StringEquals": {"ec2:CreateAction": ["CreateFleet", "RunInstances", "CreateLaunchTemplate"]}}},
          {"Sid": "UseOwn", "Effect": "Allow", "Resource": "*",
           "Action": ["ec2:CreateFleet", "ec2:RunInstances", "ec2:CreateTags", "ec2:TerminateInstances", "ec2:DeleteLaunchTemplate",
                      "iam:AddRoleToInstanceProfile", "iam:RemoveRoleFromInstanceProfile", "iam:DeleteInstanceProfile"],
           "Condition": {"StringEquals": {"aws:ResourceTag/kubernetes.io/cluster/${ClusterName}": "owned"}}},
          {"Sid": "PassNodeRole", "Effect": "Allow", "Action": "iam:PassRole", "Resource": "${NodeRole.Arn}",
           "Condition": {"StringEquals": {"iam:PassedToService": "ec2.amazonaws.com"}}}
        ]}

  Queue:
    Type: AWS::SQS::Queue
    Properties: {QueueName: !Ref ClusterName, MessageRetentionPeriod: 300}
  QueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: events.amazonaws.com}, Action: "sqs:SendMessage", Resource: !GetAtt Queue.Arn}]
  Warnings:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Spot Instance Interruption Warning, EC2 Instance State-change Notification]
      Targets: [{Id: queue, Arn: !GetAtt Queue.Arn}]
