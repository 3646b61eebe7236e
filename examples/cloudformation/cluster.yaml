# A VPC and a cluster, with all seven of CloudFormation's EKS types:
#
#   aws cloudformation deploy --stack-name demo --template-file cluster.yaml --capabilities CAPABILITY_IAM
#   aws eks update-kubeconfig --name demo
AWSTemplateFormatVersion: 2010-09-09
Description: An EKS cluster with nodes, Fargate, Pod Identity and an identity provider

Parameters:
  Nodes:
    Type: Number
    Default: 1
    MinValue: 1
    MaxValue: 5
  AgentVersion:
    Type: String
    Default: ""
    Description: The version of the Pod Identity agent. Empty means the default.
  IssuerUrl:
    Type: String
    Default: https://login.example.com
    Description: An OpenID Connect issuer whose users the cluster authenticates

Conditions:
  AgentIsPinned: !Not [!Equals [!Ref AgentVersion, ""]]

Resources:
  Vpc:
    Type: AWS::EC2::VPC
    Properties:
      CidrBlock: 10.42.0.0/16
      EnableDnsHostnames: true

  Gateway:
    Type: AWS::EC2::InternetGateway

  GatewayAttachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Properties:
      VpcId: !Ref Vpc
      InternetGatewayId: !Ref Gateway

  PublicRoutes:
    Type: AWS::EC2::RouteTable
    Properties:
      VpcId: !Ref Vpc

  PublicRoute:
    Type: AWS::EC2::Route
    DependsOn: GatewayAttachment
    Properties:
      RouteTableId: !Ref PublicRoutes
      DestinationCidrBlock: 0.0.0.0/0
      GatewayId: !Ref Gateway

  PublicSubnet:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: !Ref Vpc
      CidrBlock: !Select [0, !Cidr [!GetAtt Vpc.CidrBlock, 2, 12]]
      AvailabilityZone: !Select [0, !GetAZs ""]
      MapPublicIpOnLaunch: true

  PublicAssociation:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties:
      SubnetId: !Ref PublicSubnet
      RouteTableId: !Ref PublicRoutes

  NatAddress:
    Type: AWS::EC2::EIP
    Properties:
      Domain: vpc

  Nat:
    Type: AWS::EC2::NatGateway
    DependsOn: [PublicRoute, PublicAssociation]
    Properties:
      SubnetId: !Ref PublicSubnet
      AllocationId: !GetAtt NatAddress.AllocationId

  PrivateRoutes:
    Type: AWS::EC2::RouteTable
    Properties:
      VpcId: !Ref Vpc

  PrivateRoute:
    Type: AWS::EC2::Route
    Properties:
      RouteTableId: !Ref PrivateRoutes
      DestinationCidrBlock: 0.0.0.0/0
      NatGatewayId: !Ref Nat

  PrivateSubnet:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: !Ref Vpc
      CidrBlock: !Select [1, !Cidr [!GetAtt Vpc.CidrBlock, 2, 12]]
      AvailabilityZone: !Select [1, !GetAZs ""]

  PrivateAssociation:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties:
      SubnetId: !Ref PrivateSubnet
      RouteTableId: !Ref PrivateRoutes

  ClusterRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: 2012-10-17
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: eks.amazonaws.com}}
      ManagedPolicyArns:
        - !Sub arn:${AWS::Partition}:iam::aws:policy/AmazonEKSClusterPolicy

  NodeRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: 2012-10-17
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: ec2.amazonaws.com}}
      ManagedPolicyArns:
        - !Sub arn:${AWS::Partition}:iam::aws:policy/AmazonEKSWorkerNodePolicy
        - !Sub arn:${AWS::Partition}:iam::aws:policy/AmazonEKS_CNI_Policy
        - !Sub arn:${AWS::Partition}:iam::aws:policy/AmazonEC2ContainerRegistryReadOnly

  FargateRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: 2012-10-17
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: eks-fargate-pods.amazonaws.com}}
      ManagedPolicyArns:
        - !Sub arn:${AWS::Partition}:iam::aws:policy/AmazonEKSFargatePodExecutionRolePolicy

  AppRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: 2012-10-17
        Statement:
          - {Effect: Allow, Action: ["sts:AssumeRole", "sts:TagSession"], Principal: {Service: pods.eks.amazonaws.com}}

  ViewerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: 2012-10-17
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {AWS: !Ref "AWS::AccountId"}}

  Cluster:
    Type: AWS::EKS::Cluster
    DependsOn: [PrivateRoute, PrivateAssociation]
    Properties:
      Name: !Ref AWS::StackName
      RoleArn: !GetAtt ClusterRole.Arn
      AccessConfig:
        AuthenticationMode: API
      ResourcesVpcConfig:
        SubnetIds: [!Ref PublicSubnet, !Ref PrivateSubnet]

  Login:
    Type: AWS::EKS::IdentityProviderConfig
    Properties:
      ClusterName: !Ref Cluster
      IdentityProviderConfigName: login
      Type: oidc
      Oidc:
        IssuerUrl: !Ref IssuerUrl
        ClientId: kubernetes

  # The cluster is UPDATING while it takes the identity provider, so these two wait for that.
  Workers:
    Type: AWS::EKS::Nodegroup
    DependsOn: Login
    Properties:
      ClusterName: !Ref Cluster
      NodegroupName: workers
      NodeRole: !GetAtt NodeRole.Arn
      Subnets: [!Ref PrivateSubnet]
      ScalingConfig: {MinSize: 1, DesiredSize: !Ref Nodes, MaxSize: 5}

  Serverless:
    Type: AWS::EKS::FargateProfile
    DependsOn: Login
    Properties:
      ClusterName: !Ref Cluster
      PodExecutionRoleArn: !GetAtt FargateRole.Arn
      Subnets: [!Ref PrivateSubnet]
      Selectors:
        - Namespace: serverless

  Agent:
    Type: AWS::EKS::Addon
    DependsOn: Workers
    Properties:
      ClusterName: !Ref Cluster
      AddonName: eks-pod-identity-agent
      AddonVersion: !If [AgentIsPinned, !Ref AgentVersion, !Ref "AWS::NoValue"]

  AppIdentity:
    Type: AWS::EKS::PodIdentityAssociation
    Properties:
      ClusterName: !Ref Cluster
      Namespace: default
      ServiceAccount: default
      RoleArn: !GetAtt AppRole.Arn

  Viewer:
    Type: AWS::EKS::AccessEntry
    Properties:
      ClusterName: !Ref Cluster
      PrincipalArn: !GetAtt ViewerRole.Arn
      AccessPolicies:
        - PolicyArn: !Sub arn:${AWS::Partition}:eks::aws:cluster-access-policy/AmazonEKSViewPolicy
          AccessScope: {Type: cluster}

Outputs:
  Endpoint:
    Value: !GetAtt Cluster.Endpoint
  AppRoleName:
    Value: !Ref AppRole
  ViewerRoleArn:
    Value: !GetAtt ViewerRole.Arn
  VpcId:
    Value: !Ref Vpc
    Export:
      Name: !Sub ${AWS::StackName}-vpc
