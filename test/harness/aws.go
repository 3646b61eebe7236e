package harness

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"

	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

// Keys is the root user's key.
func (s *Server) Keys() aws.Credentials {
	return aws.Credentials{AccessKeyID: s.Getenv("AWS_ACCESS_KEY_ID"), SecretAccessKey: s.Getenv("AWS_SECRET_ACCESS_KEY")}
}

// KeyVariables makes a command act with a key, through Cmd.WithEnv.
func KeyVariables(keys aws.Credentials) []string {
	return []string{"AWS_ACCESS_KEY_ID=" + keys.AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + keys.SecretAccessKey, "AWS_SESSION_TOKEN=" + keys.SessionToken}
}

// Config points an SDK client at the server, with a key. It never retries.
func (s *Server) Config(keys aws.Credentials) aws.Config {
	return aws.Config{
		Region:       testenv.Region,
		BaseEndpoint: aws.String(s.Getenv("AWS_ENDPOINT_URL")),
		Credentials:  credentials.StaticCredentialsProvider{Value: keys},
		Retryer:      func() aws.Retryer { return aws.NopRetryer{} },
	}
}

// EKS is the root user's client.
func (s *Server) EKS() *eks.Client { return eks.NewFromConfig(s.Config(s.Keys())) }

// IAM is the root user's client.
func (s *Server) IAM() *iam.Client { return iam.NewFromConfig(s.Config(s.Keys())) }

// STS is the root user's client.
func (s *Server) STS() *sts.Client { return sts.NewFromConfig(s.Config(s.Keys())) }

// Query is the root user's client for EC2 and Auto Scaling.
func (s *Server) Query() awsclient.Client {
	return awsclient.Client{Endpoint: s.Getenv("AWS_ENDPOINT_URL"), Region: testenv.Region, Credentials: s.Keys()}
}

// EC2 makes a call that must succeed and, unless out is nil, decodes the reply by xml tags
// such as "vpc>vpcId".
func (s *Server) EC2(action string, params url.Values, out any) {
	s.t.Helper()
	Check(s.t, s.Query().Query(context.Background(), "ec2", awsclient.EC2Version, action, params, out))
}

// ErrorCode returns AWS's code for the refusal in err, or "" if it holds none.
func ErrorCode(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return awsclient.Code(err)
}

// TrustPolicy lets a service, such as "eks.amazonaws.com", assume a role.
func TrustPolicy(service string) string {
	return fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":%q},"Action":"sts:AssumeRole"}]}`, service)
}

// Role makes a role unless it exists, attaches AWS's managed policies by name, and returns its ARN.
func (s *Server) Role(name, trustPolicy string, policies ...string) string {
	s.t.Helper()
	ctx, client := context.Background(), s.IAM()
	_, err := client.CreateRole(ctx, &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: &trustPolicy})
	if ErrorCode(err) != "EntityAlreadyExists" {
		Check(s.t, err)
	}
	for _, policy := range policies {
		_, err := client.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: &name, PolicyArn: new("arn:aws:iam::aws:policy/" + policy)})
		Check(s.t, err)
	}
	role, err := client.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
	Check(s.t, err)
	return *role.Role.Arn
}

// ClusterRole returns the ARN of a role that fits a cluster.
func (s *Server) ClusterRole() string {
	s.t.Helper()
	return s.Role("test-cluster", TrustPolicy("eks.amazonaws.com"), "AmazonEKSClusterPolicy")
}

// NodeRole returns the ARN of a role that fits a node group.
func (s *Server) NodeRole() string {
	s.t.Helper()
	return s.Role("test-node", TrustPolicy("ec2.amazonaws.com"),
		"AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryReadOnly")
}

// User makes an IAM user with no policy, and returns its ARN and a key.
func (s *Server) User(name string) (string, aws.Credentials) {
	s.t.Helper()
	user, err := s.IAM().CreateUser(context.Background(), &iam.CreateUserInput{UserName: &name})
	Check(s.t, err)
	key, err := s.IAM().CreateAccessKey(context.Background(), &iam.CreateAccessKeyInput{UserName: &name})
	Check(s.t, err)
	return *user.User.Arn, aws.Credentials{AccessKeyID: *key.AccessKey.AccessKeyId, SecretAccessKey: *key.AccessKey.SecretAccessKey}
}

// Network is a VPC with a public subnet in each of two zones.
type Network struct {
	VPC     string
	Subnets []string
}

// Network makes a VPC from a /16. Its subnets are the first two /24s.
func (s *Server) Network(cidr string) Network {
	s.t.Helper()
	var made struct {
		VPC     string `xml:"vpc>vpcId"`
		Gateway string `xml:"internetGateway>internetGatewayId"`
		Table   string `xml:"routeTable>routeTableId"`
		Subnet  string `xml:"subnet>subnetId"`
	}
	s.EC2("CreateVpc", url.Values{"CidrBlock": {cidr}}, &made)
	s.EC2("CreateInternetGateway", nil, &made)
	s.EC2("AttachInternetGateway", url.Values{"VpcId": {made.VPC}, "InternetGatewayId": {made.Gateway}}, nil)
	s.EC2("CreateRouteTable", url.Values{"VpcId": {made.VPC}}, &made)
	s.EC2("CreateRoute", url.Values{"RouteTableId": {made.Table}, "DestinationCidrBlock": {"0.0.0.0/0"}, "GatewayId": {made.Gateway}}, nil)
	network := Network{VPC: made.VPC}
	for i, zone := range []string{"a", "b"} {
		first := netip.MustParsePrefix(cidr).Addr().As4()
		first[2] = byte(i)
		block := netip.PrefixFrom(netip.AddrFrom4(first), 24).String()
		s.EC2("CreateSubnet", url.Values{"VpcId": {made.VPC}, "CidrBlock": {block}, "AvailabilityZone": {testenv.Region + zone}}, &made)
		s.EC2("AssociateRouteTable", url.Values{"RouteTableId": {made.Table}, "SubnetId": {made.Subnet}}, nil)
		s.EC2("ModifySubnetAttribute", url.Values{"SubnetId": {made.Subnet}, "MapPublicIpOnLaunch.Value": {"true"}}, nil)
		network.Subnets = append(network.Subnets, made.Subnet)
	}
	return network
}
