package managed_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/aws/policy"
	"github.com/slipway-k8s/slipway/internal/aws/policy/managed"
)

func TestEveryPolicyParsesAndIsFound(t *testing.T) {
	ids := map[string]bool{}
	for _, p := range managed.All() {
		if _, err := policy.Parse(p.Document(), policy.Identity); err != nil {
			t.Errorf("%s: %v", p.Name, err)
		}
		if found, ok := managed.Find("arn:aws:iam::aws:policy" + p.Path + p.Name); !ok || found != p {
			t.Errorf("%s is not found by its ARN", p.Name)
		}
		if ids[p.ID] || len(p.ID) != 21 || p.VersionID == "" || p.Created.IsZero() || p.Updated.Before(p.Created) {
			t.Errorf("%s has id %s, version %q and dates %v, %v", p.Name, p.ID, p.VersionID, p.Created, p.Updated)
		}
		ids[p.ID] = true
	}
}

func TestEveryWantedNameIsCarried(t *testing.T) {
	names, err := os.ReadFile("names.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(names)) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		wanted := regexp.MustCompile("^(" + line + ")$")
		if !slices.ContainsFunc(managed.All(), func(p managed.Policy) bool { return wanted.MatchString(p.Name) }) {
			t.Errorf("no policy matches %s", line)
		}
	}
}

func TestFindNeedsTheExactARN(t *testing.T) {
	for _, arn := range []string{"", "AdministratorAccess", "arn:aws:iam::aws:policy/Billing", "arn:aws:iam::111122223333:policy/AdministratorAccess"} {
		if p, ok := managed.Find(arn); ok {
			t.Errorf("%q found %s", arn, p.ARN)
		}
	}
}

func TestPoliciesAllowWhatTheyAreFor(t *testing.T) {
	for _, tt := range []struct{ name, allowed, refused string }{
		{"AmazonEKSClusterPolicy", "ec2:DescribeSubnets", "eks:DeleteCluster"},
		{"AmazonEKSWorkerNodePolicy", "eks-auth:AssumeRoleForPodIdentity", "ec2:RunInstances"},
		{"AmazonEKS_CNI_Policy", "ec2:AssignPrivateIpAddresses", "eks:DescribeCluster"},
		{"AmazonEC2ContainerRegistryPullOnly", "ecr:BatchGetImage", "ecr:PutImage"},
		{"aws-service-role/AWSServiceRoleForAmazonEKSNodegroup", "ec2:DescribeSubnets", "iam:CreateUser"},
		{"PowerUserAccess", "eks:CreateCluster", "iam:PassRole"},
		{"ReadOnlyAccess", "eks:DescribeCluster", "eks:CreateCluster"},
		{"job-function/ViewOnlyAccess", "iam:ListRoles", "s3:GetObject"},
	} {
		m, _ := managed.Find("arn:aws:iam::aws:policy/" + tt.name)
		parsed, err := policy.Parse(m.Document(), policy.Identity)
		if err != nil {
			t.Fatalf("%s: %v", tt.name, err)
		}
		for action, want := range map[string]policy.Effect{tt.allowed: policy.Allowed, tt.refused: policy.ImplicitDeny} {
			r := policy.Request{Principal: policy.Principal{Kind: policy.User}, Action: action, Resource: "*"}
			if got := policy.Evaluate(r, policy.Policies{Identity: []policy.Source{{Policy: parsed}}}).Effect; got != want {
				t.Errorf("%s, %s: got %v, want %v", tt.name, action, got, want)
			}
		}
	}
}
