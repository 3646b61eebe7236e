package access

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/iam"
)

type entryType string

const (
	standard     entryType = "STANDARD"
	ec2Linux     entryType = "EC2_LINUX"
	ec2Windows   entryType = "EC2_WINDOWS"
	ec2Auto      entryType = "EC2"
	fargateLinux entryType = "FARGATE_LINUX"
	hybridLinux  entryType = "HYBRID_LINUX"
)

// The placeholders of a username.
const (
	sessionName    = "{{SessionName}}"
	sessionNameRaw = "{{SessionNameRaw}}"
	privateDNSName = "{{EC2PrivateDNSName}}"
)

const (
	nodesGroup   = "system:nodes"
	instanceUser = "system:node:" + privateDNSName
	sessionUser  = "system:node:" + sessionName

	maxNameLength = 512
)

// nodeTypes has what each type but STANDARD fixes.
var nodeTypes = map[entryType]struct {
	username string
	groups   []string
}{
	ec2Linux:     {instanceUser, []string{nodesGroup}},
	ec2Windows:   {instanceUser, []string{"eks:kube-proxy-windows", nodesGroup}},
	ec2Auto:      {instanceUser, []string{nodesGroup}},
	fargateLinux: {sessionUser, []string{"system:bootstrappers", "system:node-proxier", nodesGroup}},
	hybridLinux:  {sessionUser, []string{nodesGroup}},
}

var reservedPrefixes = []string{"system:", "eks:", "aws:", "amazon:", "iam:"}

func (t entryType) check() error {
	if _, node := nodeTypes[t]; node || t == standard {
		return nil
	}
	if t == "HYPERPOD_LINUX" {
		return api.NotBuilt("access entries of type %s", t)
	}
	return eksapi.InvalidParameter.Errorf(
		"The specified type %.40q is invalid. It must be one of [STANDARD, EC2, EC2_LINUX, EC2_WINDOWS, FARGATE_LINUX, HYBRID_LINUX].", t)
}

func (t entryType) defaultUsername(principalARN string) string {
	return cmp.Or(nodeTypes[t].username, sessionARN(principalARN, sessionName), principalARN)
}

func (t entryType) forInstances() bool { return nodeTypes[t].username == instanceUser }

func (t entryType) takesPolicies() bool { return t == standard || t == ec2Auto }

func (t entryType) checkPrincipal(p iam.Entity, clusterAccount string) error {
	switch {
	case p.ServiceLinked:
		return eksapi.InvalidParameter.Errorf("The specified principalArn is invalid: a service-linked role cannot have an access entry.")
	case t != standard && p.Kind != api.AssumedRole:
		return eksapi.InvalidParameter.Errorf("The specified principalArn is invalid: an access entry of type %s needs an IAM role.", t)
	case t != standard && p.Account != clusterAccount:
		return eksapi.InvalidParameter.Errorf("The specified principalArn is invalid: an access entry of type %s needs a role in the cluster's own account.", t)
	}
	return nil
}

func unknownPrincipal(principalARN string) error {
	switch parsed, err := arn.Parse(principalARN); {
	case err != nil:
		return eksapi.InvalidParameter.Errorf("The principalArn parameter format is not valid: %.200q is not an ARN.", principalARN)
	case parsed.Service == "sts":
		return eksapi.InvalidParameter.Errorf("The principalArn parameter format is not valid: it names a session. Give the ARN of the IAM role or user.")
	}
	return eksapi.InvalidParameter.Errorf("The specified principalArn is invalid: invalid principal. No user or role has exactly this ARN, path included.")
}

// named returns the entry with a request's username and groups. As on AWS, what
// a request leaves out goes back to its default, also in an update.
func (e entry) named(username string, groups []string) (entry, error) {
	switch {
	case e.Type != standard && username != "":
		return e, eksapi.InvalidParameter.Errorf("A username cannot be set for an access entry of type %s.", e.Type)
	case e.Type != standard && len(groups) > 0:
		return e, eksapi.InvalidParameter.Errorf("kubernetesGroups cannot be set for an access entry of type %s.", e.Type)
	case e.Type != standard:
		return e, nil
	}
	e.Username, e.Groups = cmp.Or(username, e.Type.defaultUsername(e.PrincipalARN)), asSet(groups)
	var err error
	if username != "" {
		err = checkUsername(username)
	}
	for _, group := range groups {
		err = cmp.Or(err, checkName("kubernetes group name", group))
	}
	return e, err
}

func checkUsername(username string) error {
	if err := checkName("username", username); err != nil {
		return err
	}
	// Callers choose their session's name, and without the colon could choose a reserved prefix.
	if before, _, found := strings.Cut(username, "{{"); found && !strings.Contains(before, ":") {
		return eksapi.InvalidParameter.Errorf("The username %s is invalid, it needs a colon somewhere before %s", username, sessionName)
	}
	if strings.Contains(strings.NewReplacer(sessionName, "", sessionNameRaw, "").Replace(username), "{{") {
		return eksapi.InvalidParameter.Errorf("The username %s is invalid, its only placeholders can be %s and %s", username, sessionName, sessionNameRaw)
	}
	return nil
}

func checkName(noun, name string) error {
	if name == "" || len(name) > maxNameLength || strings.ContainsFunc(name, unicode.IsControl) {
		return eksapi.InvalidParameter.Errorf("The %s %.60q is invalid, it must be 1 to %d printable characters", noun, name, maxNameLength)
	}
	for _, prefix := range reservedPrefixes {
		if strings.HasPrefix(name, prefix) {
			return eksapi.InvalidParameter.Errorf("The %s %s is invalid, it cannot start with %s", noun, name, prefix)
		}
	}
	return nil
}

func asSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
