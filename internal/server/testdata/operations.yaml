# The inputs of TestEveryOperationRefusesTheUnsignedTheUnpermittedAndOtherAccounts and FuzzOperations.
# A new operation is walked as soon as it is registered, and fails by name if this file lacks what it needs.

# Variables that hold a name. Each account has its own value, such as owned-role and other-role.
names: [secret, admin, nobody, user, group, role, spare, webRole, clusterRole, nodeRole, podRole, fargateRole, profile, emptyProfile, policy, inline,
  alias, securityGroup, template, scalingGroup, hook, parameter, repository, logGroup, stream, queue, deadQueue, bus, rule, target, alarm, namespace,
  balancer, balancer2, targetGroup, stack, changeSet, export, trail, cluster, nodegroup, fargate, oidc, controlled, bucket]

# Runs once in each of two accounts.
#   call, with  an operation and its input     keep   variables, from paths in its output
#   set         variables, from others         run    a package whose reconciler runs while the call is repeated
#   until       what the output must hold      sql    stands in for a reconciler that needs machines
#   token       a variable for a service account token of the cluster; it also sets $issuer
#   s3          calls of s3Calls               base64 like set, and encoded
setup:
  - set:
      allow: '{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"*","Resource":"*"}}'
      trust: '{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":["sts:AssumeRole","sts:TagSession"],"Principal":{"Service":["eks.amazonaws.com","ec2.amazonaws.com","pods.eks.amazonaws.com","eks-fargate-pods.amazonaws.com","cloudformation.amazonaws.com","cloudtrail.amazonaws.com"]}}}'
      manifest: '{"schemaVersion":2,"mediaType":"application/vnd.oci.image.index.v1+json","manifests":[]}'
      expiry: '{"rules":[{"rulePriority":1,"selection":{"tagStatus":"any","countType":"imageCountMoreThan","countNumber":9},"action":{"type":"expire"}}]}'
      pulls: '{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":"ec2.amazonaws.com"},"Action":"ecr:BatchGetImage"}]}'
      viewPolicy: arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy

  - {call: iam:CreateUser, with: {UserName: $admin}}
  - {call: iam:PutUserPolicy, with: {UserName: $admin, PolicyName: all, PolicyDocument: $allow}}
  - {call: iam:CreateAccessKey, with: {UserName: $admin}, keep: {adminKey: AccessKey.AccessKeyId}}
  - {call: iam:CreateUser, with: {UserName: $nobody}}
  - {call: iam:CreateAccessKey, with: {UserName: $nobody}, keep: {nobodyKey: AccessKey.AccessKeyId, nobodySecret: AccessKey.SecretAccessKey}}
  - {call: iam:CreatePolicy, with: {PolicyName: $policy, PolicyDocument: $allow, Tags: &tags [{Key: a, Value: $secret}]}, keep: {policyArn: Policy.Arn}}
  - {call: iam:CreatePolicyVersion, with: {PolicyArn: $policyArn, PolicyDocument: $allow}}
  - {call: iam:CreateUser, with: {UserName: $user, PermissionsBoundary: $policyArn, Tags: *tags}, keep: {userArn: User.Arn}}
  - {call: iam:CreateAccessKey, with: {UserName: $user}, keep: {userKey: AccessKey.AccessKeyId}}
  - {call: iam:CreateGroup, with: {GroupName: $group}}
  - {call: iam:AddUserToGroup, with: {GroupName: $group, UserName: $user}}
  - call: iam:CreateRole
    with:
      RoleName: $role
      PermissionsBoundary: $policyArn
      Tags: *tags
      AssumeRolePolicyDocument: '{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"AWS":"$account"}}}'
    keep: {roleArn: Role.Arn}
  - {call: iam:AttachUserPolicy, with: {UserName: $user, PolicyArn: $policyArn}}
  - {call: iam:AttachGroupPolicy, with: {GroupName: $group, PolicyArn: $policyArn}}
  - {call: iam:AttachRolePolicy, with: {RoleName: $role, PolicyArn: $policyArn}}
  - {call: iam:PutUserPolicy, with: {UserName: $user, PolicyName: $inline, PolicyDocument: $allow}}
  - {call: iam:PutGroupPolicy, with: {GroupName: $group, PolicyName: $inline, PolicyDocument: $allow}}
  - {call: iam:PutRolePolicy, with: {RoleName: $role, PolicyName: $inline, PolicyDocument: $allow}}
  - {call: iam:CreateInstanceProfile, with: {InstanceProfileName: $profile, Tags: *tags}, keep: {profileArn: InstanceProfile.Arn}}
  - {call: iam:CreateInstanceProfile, with: {InstanceProfileName: $emptyProfile}}
  - {call: iam:AddRoleToInstanceProfile, with: {InstanceProfileName: $profile, RoleName: $role}}
  - {call: iam:CreateRole, with: {RoleName: $clusterRole, AssumeRolePolicyDocument: $trust}, keep: {serviceRoleArn: Role.Arn}}
  - {call: iam:PutRolePolicy, with: {RoleName: $clusterRole, PolicyName: all, PolicyDocument: $allow}}
  - {call: iam:AttachRolePolicy, with: {RoleName: $clusterRole, PolicyArn: arn:aws:iam::aws:policy/AmazonEKSClusterPolicy}}
  - {call: iam:CreateRole, with: {RoleName: $nodeRole, AssumeRolePolicyDocument: $trust}, keep: {nodeRoleArn: Role.Arn}}
  - {call: iam:PutRolePolicy, with: {RoleName: $nodeRole, PolicyName: all, PolicyDocument: $allow}}
  - {call: iam:CreateRole, with: {RoleName: $fargateRole, AssumeRolePolicyDocument: $trust}, keep: {fargateRoleArn: Role.Arn}}
  - {call: iam:PutRolePolicy, with: {RoleName: $fargateRole, PolicyName: all, PolicyDocument: $allow}}
  - {call: iam:CreateServiceLinkedRole, with: {AWSServiceName: autoscaling.amazonaws.com, CustomSuffix: gone}}
  - {call: iam:DeleteServiceLinkedRole, with: {RoleName: AWSServiceRoleForAutoScaling_gone}, keep: {deletionTask: DeletionTaskId}}
  - {call: iam:CreateServiceLinkedRole, with: {AWSServiceName: autoscaling.amazonaws.com, CustomSuffix: $spare}, keep: {linkedRole: Role.RoleName}}

  - {call: kms:CreateKey, with: {Description: $secret, Tags: [{TagKey: a, TagValue: $secret}]}, keep: {keyArn: KeyMetadata.Arn}}
  - {call: kms:CreateKey, keep: {doomedKeyArn: KeyMetadata.Arn}}
  - {call: kms:ScheduleKeyDeletion, with: {KeyId: $doomedKeyArn}}
  - {call: kms:CreateAlias, with: {AliasName: alias/$alias, TargetKeyId: $keyArn}}
  - {call: kms:CreateGrant, with: {KeyId: $keyArn, GranteePrincipal: $roleArn, RetiringPrincipal: "arn:aws:iam::$account:user/$admin", Operations: [Decrypt]}, keep: {grant: GrantId}}
  - {call: kms:Encrypt, with: {KeyId: $keyArn, Plaintext: YQ==}, keep: {ciphertext: CiphertextBlob}}

  - {call: ec2:DescribeImages, with: {Filters: [{Name: name, Values: ["*al2023-x86_64-standard-1.33*"]}]}, keep: {image: Images.0.ImageId}}
  - {call: ec2:CreateVpc, with: {CidrBlock: 10.0.0.0/16}, keep: {vpc: Vpc.VpcId}}
  - {call: ec2:CreateTags, with: {Resources: [$vpc], Tags: *tags}}
  - {call: ec2:CreateVpc, with: {CidrBlock: 10.1.0.0/16}, keep: {emptyVpc: Vpc.VpcId}}
  - {call: ec2:ModifyVpcAttribute, with: {VpcId: $vpc, EnableDnsHostnames: {Value: true}}}
  - {call: ec2:CreateSubnet, with: {VpcId: $vpc, CidrBlock: 10.0.0.0/24, AvailabilityZone: us-east-1a}, keep: {subnet: Subnet.SubnetId}}
  - {call: ec2:CreateSubnet, with: {VpcId: $vpc, CidrBlock: 10.0.1.0/24, AvailabilityZone: us-east-1b}, keep: {subnet2: Subnet.SubnetId}}
  - {call: ec2:CreateSubnet, with: {VpcId: $vpc, CidrBlock: 10.0.2.0/24, AvailabilityZone: us-east-1c}, keep: {publicSubnet: Subnet.SubnetId}}
  - {call: ec2:CreateInternetGateway, keep: {gateway: InternetGateway.InternetGatewayId}}
  - {call: ec2:CreateInternetGateway, keep: {freeGateway: InternetGateway.InternetGatewayId}}
  - {call: ec2:AttachInternetGateway, with: {VpcId: $vpc, InternetGatewayId: $gateway}}
  - {call: ec2:CreateRouteTable, with: {VpcId: $vpc}, keep: {routeTable: RouteTable.RouteTableId}}
  - {call: ec2:CreateRoute, with: {RouteTableId: $routeTable, DestinationCidrBlock: 0.0.0.0/0, GatewayId: $gateway}}
  - {call: ec2:AssociateRouteTable, with: {RouteTableId: $routeTable, SubnetId: $publicSubnet}, keep: {routeAssociation: AssociationId}}
  - {call: ec2:CreateNetworkAcl, with: {VpcId: $vpc}, keep: {acl: NetworkAcl.NetworkAclId}}
  - {call: ec2:CreateNetworkAclEntry, with: {NetworkAclId: $acl, Egress: true, RuleNumber: 1, Protocol: "-1", RuleAction: allow, CidrBlock: 0.0.0.0/0}}
  - {call: ec2:DescribeNetworkAcls, with: {Filters: [{Name: association.subnet-id, Values: [$subnet]}]}, keep: {aclAssociation: NetworkAcls.0.Associations.0.NetworkAclAssociationId}}
  - {call: ec2:CreateSecurityGroup, with: {VpcId: $vpc, GroupName: $securityGroup, Description: a}, keep: {sg: GroupId}}
  - {call: ec2:CreateSecurityGroup, with: {VpcId: $vpc, GroupName: $spare, Description: a}, keep: {sg2: GroupId}}
  - call: ec2:AuthorizeSecurityGroupIngress
    with: {GroupId: $sg, IpPermissions: &permissions [{IpProtocol: tcp, FromPort: 1, ToPort: 2, IpRanges: [{CidrIp: 10.0.0.0/8}]}]}
    keep: {ingress: SecurityGroupRules.0.SecurityGroupRuleId}
  - {call: ec2:AuthorizeSecurityGroupEgress, with: {GroupId: $sg, IpPermissions: *permissions}, keep: {egress: SecurityGroupRules.0.SecurityGroupRuleId}}
  - {call: ec2:AllocateAddress, keep: {natAddress: AllocationId}}
  - {call: ec2:AllocateAddress, keep: {usedAddress: AllocationId}}
  - {call: ec2:AllocateAddress, keep: {address: AllocationId}}
  - {call: ec2:CreateNatGateway, with: {SubnetId: $publicSubnet, AllocationId: $natAddress}, keep: {nat: NatGateway.NatGatewayId}}
  - {call: ec2:CreateVpcEndpoint, with: {VpcId: $vpc, ServiceName: com.amazonaws.us-east-1.s3}, keep: {endpoint: VpcEndpoint.VpcEndpointId}}
  - {call: ec2:CreateVolume, with: {AvailabilityZone: us-east-1a, Size: 1, VolumeType: gp3}, keep: {volume: VolumeId}}
  - {call: ec2:CreateVolume, with: {AvailabilityZone: us-east-1a, Size: 1, VolumeType: gp3}, keep: {usedVolume: VolumeId}}

  - {call: sqs:CreateQueue, with: {QueueName: $deadQueue}, keep: {deadQueueUrl: QueueUrl}}
  - set: {queueArn: "arn:aws:sqs:us-east-1:$account:$queue", deadQueueArn: "arn:aws:sqs:us-east-1:$account:$deadQueue"}
  - call: sqs:CreateQueue
    with: {QueueName: $queue, Tags: &tagMap {a: $secret}, Attributes: &redrive {RedrivePolicy: '{"deadLetterTargetArn":"$deadQueueArn","maxReceiveCount":5}'}}
    keep: {queueUrl: QueueUrl}
  - {call: sqs:SendMessage, with: {QueueUrl: $queueUrl, MessageBody: $secret}}
  - {call: sqs:SendMessage, with: {QueueUrl: $queueUrl, MessageBody: $secret}}
  - {call: sqs:ReceiveMessage, with: {QueueUrl: $queueUrl, VisibilityTimeout: 3600}, keep: {receipt: Messages.0.ReceiptHandle}}

  - set: {stackTemplate: '{"Resources":{"Queue":{"Type":"AWS::SQS::Queue"}},"Outputs":{"A":{"Value":"$secret","Export":{"Name":"$export"}}}}'}
  - set: {newTemplate: '{"Resources":{"Queue":{"Type":"AWS::SQS::Queue","Properties":{"DelaySeconds":1}}}}'}
  - {call: cloudformation:CreateStack, with: {StackName: $spare, TemplateBody: $stackTemplate}}
  - {call: cloudformation:DescribeStacks, with: {StackName: $spare}, run: cloudformation, until: CREATE_COMPLETE}
  - {call: cloudformation:CreateStack, with: {StackName: $stack, TemplateBody: '{"Resources":{"Queue":{"Type":"AWS::SQS::Queue"}},"Outputs":{"A":{"Value":{"Fn::ImportValue":"$export"}}}}'}, keep: {stackArn: StackId}}
  - {call: cloudformation:DescribeStacks, with: {StackName: $stack}, run: cloudformation, until: CREATE_COMPLETE}
  - {call: cloudformation:CreateChangeSet, with: {StackName: $stack, ChangeSetName: $changeSet, TemplateBody: $newTemplate}, keep: {changeSetArn: Id}}
  - {call: cloudcontrolapi:CreateResource, with: {TypeName: AWS::SQS::Queue, DesiredState: '{"QueueName":"$controlled"}'}, keep: {request: ProgressEvent.RequestToken}}

  - call: eks:CreateCluster
    with:
      Name: $cluster
      Version: "1.33"
      RoleArn: $serviceRoleArn
      Tags: *tagMap
      ResourcesVpcConfig: {SubnetIds: [$subnet, $subnet2]}
      AccessConfig: {AuthenticationMode: API_AND_CONFIG_MAP}
    keep: {clusterArn: Cluster.Arn}
  - sql: UPDATE eks_clusters SET status = 'ACTIVE' WHERE name = '$cluster'
  - token: webToken
  - {call: eks:CreateAccessEntry, with: {ClusterName: $cluster, PrincipalArn: $roleArn}}
  - {call: eks:AssociateAccessPolicy, with: {ClusterName: $cluster, PrincipalArn: $roleArn, PolicyArn: $viewPolicy, AccessScope: {Type: cluster}}}
  - {call: eks:CreateNodegroup, with: {ClusterName: $cluster, NodegroupName: $nodegroup, NodeRole: $nodeRoleArn, Subnets: [$subnet]}}
  - sql: UPDATE eks_nodegroups SET status = 'ACTIVE' WHERE name = '$nodegroup'
  - {call: eks:CreateFargateProfile, with: {ClusterName: $cluster, FargateProfileName: $fargate, PodExecutionRoleArn: $fargateRoleArn, Subnets: [$subnet], Selectors: [{Namespace: a}]}}
  - sql: UPDATE eks_fargate_profiles SET status = 'ACTIVE' WHERE name = '$fargate'
  - {call: eks:CreateAddon, with: {ClusterName: $cluster, AddonName: coredns}}
  - {call: eks:CreatePodIdentityAssociation, with: {ClusterName: $cluster, Namespace: a, ServiceAccount: a, RoleArn: $serviceRoleArn}, keep: {podAssociation: Association.AssociationId}}
  - call: eks:AssociateIdentityProviderConfig
    with: {ClusterName: $cluster, Oidc: {IdentityProviderConfigName: $oidc, IssuerUrl: "https://issuer.example.test", ClientId: a}}
    keep: {update: Update.Id}
  - sql: UPDATE eks_updates SET status = 'Successful' WHERE id = '$update'
  - sql: UPDATE eks_clusters SET status = 'ACTIVE' WHERE name = '$cluster'
  - {call: iam:CreateOpenIDConnectProvider, with: {Url: $issuer, ClientIDList: [sts.amazonaws.com], Tags: *tags}, keep: {providerArn: OpenIDConnectProviderArn}}
  - call: iam:CreateRole
    with:
      RoleName: $webRole
      AssumeRolePolicyDocument: '{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"sts:AssumeRoleWithWebIdentity","Principal":{"Federated":"$providerArn"}}}'
    keep: {webRoleArn: Role.Arn}

  - base64: {userData: "{apiVersion: node.eks.aws/v1alpha1, kind: NodeConfig, spec: {cluster: {name: $cluster}}}"}
  - call: ec2:CreateLaunchTemplate
    with: {LaunchTemplateName: $template, LaunchTemplateData: {ImageId: $image, InstanceType: t3.medium, UserData: $userData}}
    keep: {templateId: LaunchTemplate.LaunchTemplateId}
  - {call: ec2:CreateLaunchTemplateVersion, with: {LaunchTemplateId: $templateId, SourceVersion: "1", LaunchTemplateData: {InstanceType: t3.large}}}
  - call: ec2:RunInstances
    with: {LaunchTemplate: {LaunchTemplateId: $templateId}, SubnetId: $subnet, MinCount: 1, MaxCount: 1}
    keep: {instance: Instances.0.InstanceId, interface: Instances.0.NetworkInterfaces.0.NetworkInterfaceId}
  - sql: UPDATE ec2_instances SET state = 'running' WHERE id = '$instance'
  - {call: ec2:AssociateAddress, with: {AllocationId: $usedAddress, InstanceId: $instance}, keep: {addressAssociation: AssociationId}}
  - {call: ec2:AttachVolume, with: {VolumeId: $usedVolume, InstanceId: $instance, Device: /dev/sdf}}
  - {call: ec2:ModifyVolume, with: {VolumeId: $usedVolume, Size: 2}}
  - call: ec2:CreateFleet
    with: &fleet
      Type: instant
      TargetCapacitySpecification: {TotalTargetCapacity: 1, DefaultTargetCapacityType: spot}
      LaunchTemplateConfigs: [{LaunchTemplateSpecification: {LaunchTemplateId: $templateId, Version: "1"}, Overrides: [{InstanceType: t3.small, SubnetId: $subnet}]}]
    keep: {fleet: FleetId}
  - {call: ec2:DescribeSpotInstanceRequests, keep: {spotRequest: SpotInstanceRequests.0.SpotInstanceRequestId}}

  - call: autoscaling:CreateAutoScalingGroup
    with: {AutoScalingGroupName: $scalingGroup, MinSize: 0, MaxSize: 2, DesiredCapacity: 1, LaunchTemplate: {LaunchTemplateId: $templateId}, VPCZoneIdentifier: $subnet, Tags: *tags}
  - {call: autoscaling:PutLifecycleHook, with: {AutoScalingGroupName: $scalingGroup, LifecycleHookName: $hook, LifecycleTransition: "autoscaling:EC2_INSTANCE_LAUNCHING"}}
  - call: autoscaling:DescribeAutoScalingGroups
    with: {AutoScalingGroupNames: [$scalingGroup]}
    run: autoscaling
    until: '"InstanceId"'
    keep: {member: AutoScalingGroups.0.Instances.0.InstanceId}
  - {call: autoscaling:StartInstanceRefresh, with: {AutoScalingGroupName: $scalingGroup}, keep: {refresh: InstanceRefreshId}}
  - sql: >
      UPDATE eks_nodegroups SET template_id = '$templateId', scaling_group_id = (SELECT id FROM autoscaling_groups WHERE name = '$scalingGroup')
      WHERE name = '$nodegroup'

  - call: elasticloadbalancing:CreateLoadBalancer
    with: {LoadBalancerName: $balancer, Scheme: internal, Subnets: [$subnet, $subnet2], Tags: *tags, Listeners: [{Protocol: TCP, LoadBalancerPort: 80, InstancePort: 80}]}
  - {call: elasticloadbalancing:RegisterInstancesWithLoadBalancer, with: {LoadBalancerName: $balancer, Instances: [{InstanceId: $instance}]}}
  - {call: elasticloadbalancingv2:CreateLoadBalancer, with: {Name: $balancer2, Type: network, Scheme: internal, Subnets: [$subnet], Tags: *tags}, keep: {balancerArn: LoadBalancers.0.LoadBalancerArn}}
  - {call: elasticloadbalancingv2:CreateTargetGroup, with: {Name: $targetGroup, Protocol: TCP, Port: 80, VpcId: $vpc}, keep: {targetGroupArn: TargetGroups.0.TargetGroupArn}}
  - {call: elasticloadbalancingv2:RegisterTargets, with: {TargetGroupArn: $targetGroupArn, Targets: [{Id: $instance}]}}
  - call: elasticloadbalancingv2:CreateListener
    with: {LoadBalancerArn: $balancerArn, Protocol: TCP, Port: 80, DefaultActions: &forward [{Type: forward, TargetGroupArn: $targetGroupArn}]}
    keep: {listenerArn: Listeners.0.ListenerArn}

  - {call: ssm:PutParameter, with: {Name: /$parameter/a, Value: $secret, Type: String, Tags: *tags}}
  - {call: ecr:CreateRepository, with: {RepositoryName: $repository, Tags: *tags}, keep: {repositoryArn: Repository.RepositoryArn}}
  - {call: ecr:PutImage, with: {RepositoryName: $repository, ImageManifest: $manifest, ImageTag: a}}
  - {call: ecr:PutLifecyclePolicy, with: {RepositoryName: $repository, LifecyclePolicyText: $expiry}}
  - {call: ecr:SetRepositoryPolicy, with: {RepositoryName: $repository, PolicyText: $pulls}}
  - {call: logs:CreateLogGroup, with: {LogGroupName: $logGroup, Tags: *tagMap}}
  - {call: logs:CreateLogStream, with: {LogGroupName: $logGroup, LogStreamName: $stream}}
  - {call: logs:PutLogEvents, with: {LogGroupName: $logGroup, LogStreamName: $stream, LogEvents: [{Timestamp: $millis, Message: $secret}]}}
  - set: {logGroupArn: "arn:aws:logs:us-east-1:$account:log-group:$logGroup", alarmArn: "arn:aws:cloudwatch:us-east-1:$account:alarm:$alarm"}
  - {call: events:CreateEventBus, with: {Name: $bus}, keep: {busArn: EventBusArn}}
  - {call: events:PutRule, with: {Name: $rule, EventBusName: $bus, EventPattern: '{"source":["a"]}', Tags: *tags}, keep: {ruleArn: RuleArn}}
  - {call: events:PutTargets, with: {Rule: $rule, EventBusName: $bus, Targets: [{Id: $target, Arn: $queueArn}]}}
  - {call: monitoring:PutMetricData, with: {Namespace: $namespace, MetricData: [{MetricName: a, Value: 1}]}}
  - call: monitoring:PutMetricAlarm
    with: &alarm {AlarmName: $alarm, Namespace: $namespace, MetricName: a, Statistic: Sum, Period: 60, EvaluationPeriods: 1, Threshold: 1, ComparisonOperator: GreaterThanThreshold, Tags: *tags}
  - {call: guardduty:CreateDetector, with: {Enable: true, Tags: *tagMap}, keep: {detector: DetectorId}}
  - set: {detectorArn: "arn:aws:guardduty:us-east-1:$account:detector/$detector"}
  - s3: [CreateBucket, PutBucketPolicy]
  - {call: cloudtrail:CreateTrail, with: {Name: $trail, S3BucketName: $bucket, TagsList: *tags}, keep: {trailArn: TrailARN}}

# For each service:
#   members     a value for every operation that requires the member, or has it and the value names a resource
#   public      reads whose answer is the same for everybody: catalogs, and lists of what cannot be made
#   operations  with: members for this operation alone, where null leaves one out
#               accepts: another account's ids and ARNs that draw no error, as in a filter or a batch; nothing of theirs may show or change
#               tells: variables that the input itself encodes, so that the answer may repeat them
#               ends: the owner's refusal, where the setup cannot give the resource the state that the call needs
#               asks: the action that a denial names, if that is not the operation's own
#               open: it needs no permission, as on AWS
services:
  sts:
    members: {RoleArn: $roleArn, RoleSessionName: session, Name: session, WebIdentityToken: $webToken}
    operations:
      AssumeRoleWithWebIdentity: {with: {RoleArn: $webRoleArn, RoleSessionName: session}, tells: [$issuer]}
      GetCallerIdentity: {open: true}
      GetSessionToken: {open: true}

  iam:
    members:
      UserName: $user
      GroupName: $group
      RoleName: $role
      InstanceProfileName: $profile
      PolicyArn: $policyArn
      PermissionsBoundary: $policyArn
      PolicyName: $inline
      PolicyDocument: $allow
      AssumeRolePolicyDocument: $trust
      AccessKeyId: $userKey
      Status: Inactive
      VersionId: v2
      OpenIDConnectProviderArn: $providerArn
      ClientID: sts.amazonaws.com
      ThumbprintList: &thumbprints [0123456789abcdef0123456789abcdef01234567]
      Tags: &newTags [{Key: b, Value: b}]
      TagKeys: [a]
      DeletionTaskId: $deletionTask
      PolicySourceArn: $userArn
      ActionNames: ["s3:GetObject"]
      AWSServiceName: elasticloadbalancing.amazonaws.com
    public: [SimulateCustomPolicy, ListVirtualMFADevices, ListAccountAliases]
    operations:
      GetLoginProfile: {ends: Login Profile}
      DeleteLoginProfile: {ends: Login Profile}
      CreateUser: {with: {UserName: new}}
      CreateRole: {with: {RoleName: new}}
      CreateServiceLinkedRole: {with: {AWSServiceName: autoscaling.amazonaws.com, CustomSuffix: new}}
      CreateOpenIDConnectProvider: {with: {Url: "https://new.example.test", ThumbprintList: *thumbprints}}
      AddRoleToInstanceProfile: {with: {InstanceProfileName: $emptyProfile}}
      DeleteServiceLinkedRole: {with: {RoleName: $linkedRole}}
      UpdateAssumeRolePolicy: {with: {PolicyDocument: $trust}}
      UpdateRoleDescription: {with: {Description: a}}
      SimulateCustomPolicy: {with: {PolicyInputList: [$allow]}}

  kms:
    members:
      KeyId: $keyArn
      TargetKeyId: $keyArn
      DestinationKeyId: $keyArn
      AliasName: alias/$alias
      GrantId: $grant
      GranteePrincipal: $roleArn
      Operations: [Decrypt]
      Plaintext: YQ==
      CiphertextBlob: $ciphertext
      Tags: [{TagKey: b, TagValue: b}]
      TagKeys: [a]
      Policy: '{"Version":"2012-10-17","Statement":{"Effect":"Allow","Principal":{"AWS":"*"},"Action":"kms:*","Resource":"*"}}'
    operations:
      CancelKeyDeletion: {with: {KeyId: $doomedKeyArn}}
      CreateAlias: {with: {AliasName: alias/new}}
      CreateGrant: {accepts: [$roleArn]}
      ReEncrypt: {asks: ReEncryptFrom, tells: [$account, $keyArn]}
      ListGrants: {accepts: [$grant, $roleArn]}
      GenerateDataKey: {with: {KeySpec: AES_256}}
      GenerateDataKeyWithoutPlaintext: {with: {KeySpec: AES_256}}
      UpdateKeyDescription: {with: {Description: a}}

  ec2:
    members:
      VpcId: $vpc
      VpcIds: [$vpc]
      SubnetId: $subnet
      SubnetIds: [$subnet]
      InternetGatewayId: $gateway
      InternetGatewayIds: [$gateway]
      GatewayId: $gateway
      RouteTableId: $routeTable
      RouteTableIds: [$routeTable]
      NetworkAclId: $acl
      NetworkAclIds: [$acl]
      GroupId: $sg
      GroupIds: [$sg]
      SecurityGroupIds: [$sg]
      AllocationId: $address
      AllocationIds: [$address]
      NatGatewayIds: [$nat]
      VpcEndpointId: $endpoint
      VpcEndpointIds: [$endpoint]
      VolumeId: $volume
      VolumeIds: [$usedVolume]
      InstanceId: $instance
      InstanceIds: [$instance]
      NetworkInterfaceIds: [$interface]
      LaunchTemplateId: $templateId
      LaunchTemplateIds: [$templateId]
      FleetIds: [$fleet]
      SpotInstanceRequestIds: [$spotRequest]
      AssociationId: $routeAssociation
      Resources: [$vpc]
      Tags: *newTags
      DestinationCidrBlock: 0.0.0.0/0
      Egress: true
      RuleNumber: 1
      Protocol: "-1"
      RuleAction: deny
      Device: /dev/sdg
    public: [DescribeAvailabilityZones, DescribeImages, DescribeInstanceTypeOfferings, DescribeInstanceTypes, DescribeKeyPairs, DescribePrefixLists, DescribeRegions,
      DescribeSpotPriceHistory, DescribeVpcEndpointServices]
    operations:
      CreateVpc: {with: {CidrBlock: 10.9.0.0/16}}
      DescribeVpcAttribute: {with: {Attribute: enableDnsSupport}}
      ModifyVpcAttribute: {with: {EnableDnsSupport: {Value: true}}}
      CreateSubnet: {with: {CidrBlock: 10.0.9.0/24}}
      ModifySubnetAttribute: {with: {MapPublicIpOnLaunch: {Value: true}}}
      AttachInternetGateway: {with: {VpcId: $emptyVpc, InternetGatewayId: $freeGateway}}
      CreateRoute: {with: {DestinationCidrBlock: 192.0.2.0/24, GatewayId: null, NatGatewayId: $nat, InstanceId: null, VpcEndpointId: null}}
      ReplaceRoute: {with: {InstanceId: null, VpcEndpointId: null}}
      AssociateRouteTable: {with: {GatewayId: null}}
      CreateNetworkAclEntry: {with: {RuleNumber: 2, CidrBlock: 0.0.0.0/0}}
      ReplaceNetworkAclEntry: {with: {CidrBlock: 0.0.0.0/0}}
      ReplaceNetworkAclAssociation: {with: {AssociationId: $aclAssociation}}
      CreateSecurityGroup: {with: {GroupName: new, Description: a}}
      AuthorizeSecurityGroupIngress: {with: &fromGroup {IpPermissions: [{IpProtocol: udp, FromPort: 1, ToPort: 2, UserIdGroupPairs: [{GroupId: $sg2}]}]}}
      AuthorizeSecurityGroupEgress: {with: *fromGroup}
      RevokeSecurityGroupIngress: {with: {SecurityGroupRuleIds: [$ingress]}}
      RevokeSecurityGroupEgress: {with: {SecurityGroupRuleIds: [$egress]}}
      DescribeSecurityGroupRules: {with: {SecurityGroupRuleIds: [$ingress]}}
      UpdateSecurityGroupRuleDescriptionsIngress: {with: {SecurityGroupRuleDescriptions: [{SecurityGroupRuleId: $ingress, Description: a}]}}
      UpdateSecurityGroupRuleDescriptionsEgress: {with: {SecurityGroupRuleDescriptions: [{SecurityGroupRuleId: $egress, Description: a}]}}
      ModifySecurityGroupRules: {with: {SecurityGroupRules: [{SecurityGroupRuleId: $ingress, SecurityGroupRule: {IpProtocol: tcp, FromPort: 3, ToPort: 4, CidrIpv4: 10.0.0.0/8}}]}}
      DisassociateAddress: {with: {AssociationId: $addressAssociation}}
      AssociateAddress: {with: {AllowReassociation: true}}
      DeleteNatGateway: {with: {NatGatewayId: $nat}}
      CreateVpcEndpoint: {with: {ServiceName: com.amazonaws.us-east-1.sts, VpcEndpointType: Interface, RouteTableIds: null}}
      ModifyVpcEndpoint: {with: {AddRouteTableIds: [$routeTable]}}
      CreateVolume: {with: {AvailabilityZone: us-east-1a, Size: 1}}
      ModifyVolume: {with: {Size: 2}}
      DetachVolume: {with: {VolumeId: $usedVolume}}
      CreateLaunchTemplate: {with: {LaunchTemplateName: new, LaunchTemplateData: {ImageId: $image, UserData: $userData}}, accepts: [$userData]}
      DeleteVpcEndpoints: {accepts: [$endpoint]}
      CreateLaunchTemplateVersion: {with: {SourceVersion: "1", LaunchTemplateData: {InstanceType: t3.small}}}
      ModifyLaunchTemplate: {with: {DefaultVersion: "2"}}
      DeleteLaunchTemplateVersions: {with: {Versions: ["2"]}}
      RunInstances: {with: {MinCount: 1, MaxCount: 1, LaunchTemplate: {LaunchTemplateId: $templateId}, IamInstanceProfile: {Arn: $profileArn}}}
      CreateFleet: {with: *fleet, accepts: [$subnet]} # it lists the subnet among its errors
      DeleteFleets: {with: {TerminateInstances: true}, accepts: [$fleet]}
      DescribeInstanceStatus: {with: {IncludeAllInstances: true}}
      DescribeSpotPriceHistory: {with: {InstanceTypes: [t3.small]}}
      DescribeInstanceAttribute: {with: {Attribute: userData}}
      ModifyInstanceAttribute: {with: {Groups: [$sg]}}
      DescribeTags: {with: {Filters: [{Name: key, Values: ["*"]}]}}

  autoscaling:
    members:
      AutoScalingGroupName: $scalingGroup
      AutoScalingGroupNames: [$scalingGroup]
      LifecycleHookName: $hook
      InstanceId: $member
      InstanceIds: [$member]
      DesiredCapacity: 2
      HealthStatus: Unhealthy
      LifecycleActionResult: CONTINUE
      ProtectedFromScaleIn: true
      ShouldDecrementDesiredCapacity: true
      Tags: [{ResourceId: $scalingGroup, ResourceType: auto-scaling-group, Key: a, Value: b, PropagateAtLaunch: true}]
    public: [DescribePolicies, DescribeScheduledActions, DescribeNotificationConfigurations, DescribeLaunchConfigurations]
    operations:
      DescribeAutoScalingInstances: {accepts: [$member]}
      CreateAutoScalingGroup: {with: {AutoScalingGroupName: new, MinSize: 0, MaxSize: 1, LaunchTemplate: {LaunchTemplateId: $templateId}, VPCZoneIdentifier: $subnet, Tags: null, InstanceId: null}}
      UpdateAutoScalingGroup: {with: {LaunchTemplate: {LaunchTemplateId: $templateId}, VPCZoneIdentifier: $subnet}}
      CompleteLifecycleAction: {ends: No active Lifecycle Action}
      RecordLifecycleActionHeartbeat: {ends: No active Lifecycle Action}
      PutLifecycleHook: {with: {HeartbeatTimeout: 60}}

  pricing:
    members: {ServiceCode: AmazonEC2}
    public: [GetProducts]
    operations:
      GetProducts: {with: {MaxResults: 1}}

  ssm:
    members: {Name: /$parameter/a, Names: [/$parameter/a], Path: /$parameter, ResourceId: /$parameter/a, ResourceType: Parameter, Value: a, Tags: *newTags, TagKeys: [a]}
    operations:
      PutParameter: {with: {Overwrite: true, Type: String}}

  ecr:
    members:
      RegistryId: $account
      RepositoryName: $repository
      RepositoryNames: [$repository]
      ResourceArn: $repositoryArn
      ImageIds: [{ImageTag: a}]
      ImageManifest: $manifest
      ImageScanningConfiguration: {ScanOnPush: false}
      LifecyclePolicyText: $expiry
      PolicyText: $pulls
      Tags: *newTags
      TagKeys: [a]
    operations:
      CreateRepository: {with: {RepositoryName: new}}
      PutImage: {with: {ImageTag: b}}
      PutImageTagMutability: {with: {ImageTagMutability: IMMUTABLE}}

  logs:
    members:
      LogGroupName: $logGroup
      LogStreamName: $stream
      ResourceArn: $logGroupArn
      LogEvents: [{Timestamp: $millis, Message: a}]
      RetentionInDays: 1
      DeletionProtectionEnabled: true
      Tags: {b: b}
      TagKeys: [a]
    operations:
      CreateLogStream: {with: {LogStreamName: new}}
      GetLogEvents: {with: {LogGroupName: null, LogGroupIdentifier: $logGroupArn}}
      FilterLogEvents: {with: {LogGroupName: null, LogGroupIdentifier: $logGroupArn, FilterPattern: -a1}}
      DescribeLogStreams: {with: {LogGroupName: null, LogGroupIdentifier: $logGroupArn}}
      PutLogGroupDeletionProtection: {with: {LogGroupIdentifier: $logGroupArn}}
      UntagLogGroup: {with: {Tags: [a]}}

  sqs:
    members:
      QueueUrl: $queueUrl
      QueueName: $queue
      QueueOwnerAWSAccountId: $account
      ReceiptHandle: $receipt
      MessageBody: a
      Attributes: *redrive
      Tags: {b: b}
      TagKeys: [a]
    operations:
      CreateQueue: {with: {QueueName: new}}
      GetQueueAttributes: {with: {AttributeNames: [All]}}
      ListDeadLetterSourceQueues: {with: {QueueUrl: $deadQueueUrl}}
      SendMessageBatch: {with: {Entries: [{Id: a, MessageBody: a, MessageAttributes: {a: {DataType: Number, StringValue: "1"}}}]}}
      DeleteMessageBatch: {with: {Entries: [{Id: a, ReceiptHandle: $receipt}]}, accepts: [$receipt]}
      ChangeMessageVisibilityBatch: {with: {Entries: [{Id: a, ReceiptHandle: $receipt, VisibilityTimeout: 1}]}, accepts: [$receipt]}

  events:
    members: {EventBusName: $busArn, Name: $rule, Rule: $rule, ResourceARN: $ruleArn, TargetArn: $queueArn, Ids: [$target], Tags: *newTags, TagKeys: [a]}
    public: [TestEventPattern]
    operations:
      CreateEventBus: {with: {Name: $bus}}
      DeleteEventBus: {with: {Name: $bus}}
      DescribeEventBus: {with: {Name: $busArn}}
      PutRule: {with: {EventPattern: '{"source":["b"]}'}}
      PutTargets: {with: {Targets: [{Id: b, Arn: $queueArn, InputPath: $.detail}]}, accepts: [$queueArn]} # the queue's policy decides at each delivery
      ListRuleNamesByTarget: {accepts: [$queueArn]}
      PutEvents: {with: {Entries: [{EventBusName: $busArn, Source: a, DetailType: a, Detail: "{}"}]}}
      TestEventPattern:
        with:
          EventPattern: '{"source":["a"]}'
          Event: '{"id":"1","account":"1","source":"a","time":"2020-01-01T00:00:00Z","region":"a","resources":[],"detail-type":"a"}'

  monitoring:
    members:
      AlarmName: $alarm
      AlarmNames: [$alarm]
      Namespace: $namespace
      MetricName: a
      ResourceARN: $alarmArn
      StartTime: $earlier
      EndTime: $later
      Period: 60
      Statistics: [Sum]
      StateValue: ALARM
      StateReason: a
      MetricData: [{MetricName: a, Value: 2}]
      MetricDataQueries: [{Id: a, MetricStat: {Metric: {Namespace: $namespace, MetricName: a}, Period: 60, Stat: Sum}}]
      Tags: *newTags
      TagKeys: [a]
    operations:
      PutMetricAlarm: {with: *alarm}

  guardduty:
    members: {DetectorId: $detector, ResourceArn: $detectorArn, Tags: {b: b}, TagKeys: [a]}
    operations:
      CreateDetector: {with: {Enable: true}, ends: already exists}
      GetFindings: {with: &findings {FindingIds: [a]}}
      ArchiveFindings: {with: *findings}
      UnarchiveFindings: {with: *findings}

  cloudtrail:
    members: {Name: $trailArn, TrailName: $trailArn, TrailNameList: [$trailArn], ResourceId: $trailArn, ResourceIdList: [$trailArn], S3BucketName: $bucket}
    operations:
      DescribeTrails: {accepts: [$trailArn]}
      # The walk's own reads name the owner, and are in the history of the account that made them.
      LookupEvents: {with: {LookupAttributes: [{AttributeKey: ReadOnly, AttributeValue: "false"}]}}
      CreateTrail: {with: {Name: new}}
      AddTags: {with: {TagsList: *newTags}}
      RemoveTags: {with: {TagsList: [{Key: a}]}}
      PutEventSelectors: {with: {EventSelectors: [{ReadWriteType: All}]}}

  cloudformation:
    members:
      StackName: $stackArn
      ChangeSetName: $changeSetArn
      RoleARN: $serviceRoleArn
      LogicalResourceId: Queue
      ExportName: $export
      EnableTerminationProtection: true
    public: [ValidateTemplate]
    operations:
      CreateStack: {with: {StackName: new, TemplateBody: $newTemplate}}
      UpdateStack: {with: {TemplateBody: $newTemplate}}
      CreateChangeSet: {with: {ChangeSetName: new, TemplateBody: $newTemplate}}
      GetTemplate: &byChangeSet {accepts: [$stackArn]} # a change set's ARN needs no stack
      DescribeChangeSet: *byChangeSet
      ExecuteChangeSet: *byChangeSet
      DeleteChangeSet: *byChangeSet
      RollbackStack: {ends: can not be rolled back}
      ContinueUpdateRollback: {ends: can not be rolled back}
      ValidateTemplate: {with: {TemplateBody: $newTemplate}}

  cloudcontrolapi:
    members: {TypeName: AWS::SQS::Queue, Identifier: $queueUrl, RequestToken: $request, DesiredState: "{}", PatchDocument: '[{"op":"add","path":"/DelaySeconds","value":1}]'}

  elasticloadbalancing:
    members:
      LoadBalancerName: $balancer
      LoadBalancerNames: [$balancer]
      Instances: [{InstanceId: $instance}]
      Subnets: [$subnet]
      SecurityGroups: [$sg]
      Listeners: [{Protocol: TCP, LoadBalancerPort: 81, InstancePort: 81}]
      LoadBalancerPorts: [80]
      PolicyName: a
      PolicyTypeName: ProxyProtocolPolicyType
      Tags: *newTags
    operations:
      CreateLoadBalancer: {with: {LoadBalancerName: new, Scheme: internal}}
      RemoveTags: {with: {Tags: [{Key: a}]}}
      AttachLoadBalancerToSubnets: {with: {Subnets: [$publicSubnet]}}
      ConfigureHealthCheck: {with: {HealthCheck: {Target: "TCP:80", Interval: 10, Timeout: 5, HealthyThreshold: 2, UnhealthyThreshold: 2}}}
      ModifyLoadBalancerAttributes: {with: {LoadBalancerAttributes: {ConnectionSettings: {IdleTimeout: 30}}}}
      CreateLoadBalancerPolicy: {with: {PolicyAttributes: [{AttributeName: ProxyProtocol, AttributeValue: "true"}]}}
      DetachLoadBalancerFromSubnets: {accepts: [$subnet]}
      DeregisterInstancesFromLoadBalancer: {accepts: [$instance]}
      DescribeInstanceHealth: {accepts: [$instance]}
      SetLoadBalancerPoliciesForBackendServer: {with: {InstancePort: 80}}

  elasticloadbalancingv2:
    members:
      LoadBalancerArn: $balancerArn
      LoadBalancerArns: [$balancerArn]
      TargetGroupArn: $targetGroupArn
      ListenerArn: $listenerArn
      ResourceArns: [$balancerArn]
      Subnets: [$subnet]
      VpcId: $vpc
      Targets: [{Id: $instance}]
      DefaultActions: *forward
      Name: new
      Tags: *newTags
      TagKeys: [a]
    operations:
      CreateLoadBalancer: {with: {Type: network, Scheme: internal}}
      CreateTargetGroup: {with: {Protocol: TCP, Port: 80}}
      CreateListener: {with: {Protocol: TCP, Port: 81}}
      ModifyLoadBalancerAttributes: {with: {Attributes: [{Key: deletion_protection.enabled, Value: "true"}]}}
      ModifyTargetGroupAttributes: {with: {Attributes: [{Key: proxy_protocol_v2.enabled, Value: "true"}]}}
      DeregisterTargets: {accepts: [$instance]}
      DescribeTargetHealth: {accepts: [$instance]}

  eks-auth:
    members: {ClusterName: $cluster, Token: a.b.c}

  eks:
    members:
      Name: $cluster
      ClusterName: $cluster
      ResourceArn: $clusterArn
      NodegroupName: $nodegroup
      FargateProfileName: $fargate
      AddonName: coredns
      PrincipalArn: $roleArn
      PolicyArn: $viewPolicy
      AccessScope: {Type: cluster}
      AssociationId: $podAssociation
      UpdateId: $update
      IdentityProviderConfig: {Type: oidc, Name: $oidc}
      RoleArn: $serviceRoleArn
      NodeRole: $nodeRoleArn
      PodExecutionRoleArn: $fargateRoleArn
      Subnets: [$subnet]
      Namespace: b
      ServiceAccount: b
      Version: "1.34"
      Tags: {b: b}
      TagKeys: [a]
    public: [DescribeAddonConfiguration, DescribeAddonVersions, DescribeClusterVersions, ListAccessPolicies]
    operations:
      CreateCluster: {with: {Name: new, ResourcesVpcConfig: {SubnetIds: [$subnet, $subnet2], SecurityGroupIds: [$sg], PublicAccessCidrs: [192.0.2.0/24]}}}
      UpdateClusterConfig: {with: {ResourcesVpcConfig: {SubnetIds: [$subnet, $subnet2], SecurityGroupIds: [$sg]}}}
      AssociateEncryptionConfig: {with: {EncryptionConfig: [{Resources: [secrets], Provider: {KeyArn: $keyArn}}]}}
      AssociateIdentityProviderConfig: {with: {Oidc: {IdentityProviderConfigName: new, IssuerUrl: "https://new.example.test", ClientId: a}}}
      CreateAccessEntry: {with: {PrincipalArn: $userArn}, accepts: [$userArn]}
      CreateNodegroup: {with: {NodegroupName: new}}
      UpdateNodegroupConfig: {with: {Labels: {AddOrUpdateLabels: {a: b}}}}
      CreateFargateProfile: {with: {FargateProfileName: new, Selectors: [{Namespace: b*}]}}
      CreateAddon: {with: {AddonName: vpc-cni, ServiceAccountRoleArn: $serviceRoleArn, ConfigurationValues: "{}"}}
      DescribeAddonConfiguration: {with: {AddonVersion: v1.12.4-eksbuild.1}}
      DescribeUpdate: {with: {NodegroupName: null}}
      ListUpdates: {with: {NodegroupName: null}}
