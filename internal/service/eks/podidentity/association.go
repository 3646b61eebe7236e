package podidentity

import (
	"crypto/rand"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/policy"
	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

// maxPolicy is STS's limit on a session policy.
const maxPolicy = 2048

// association gives a role to the pods of one service account, which need not exist.
type association struct {
	ID             string `db:"id"`
	ClusterID      string `db:"cluster_id"`
	Namespace      string `db:"namespace"`
	ServiceAccount string `db:"service_account"`

	RoleARN            string `db:"role_arn"`
	RoleID             string `db:"role_id"` // a role made again under the same name is not this one
	TargetRoleARN      string `db:"target_role_arn"`
	DisableSessionTags bool   `db:"disable_session_tags"`
	Policy             string `db:"policy"`

	OwnerARN   string    `db:"owner_arn"` // the add-on that made it, if one did
	CreatedAt  time.Time `db:"created_at"`
	ModifiedAt time.Time `db:"modified_at"`
}

var (
	associations = store.NewTable[association]("eks_pod_identities", "id")
	rolePattern  = lazy.Regexp(`^arn:` + api.Partition + `:iam::\d{12}:role/([!-~]{1,510}/)?[\w+=,.@-]{1,64}$`)
)

func associationOf(tx *store.Tx, clusterID, namespace, serviceAccount string) (association, error) {
	return associations.One(tx, "WHERE cluster_id = $1 AND namespace = $2 AND service_account = $3", clusterID, namespace, serviceAccount)
}

// Associated reports whether a service account has an association.
func (*Service) Associated(tx *store.Tx, clusterID, namespace, serviceAccount string) (bool, error) {
	_, err := associationOf(tx, clusterID, namespace, serviceAccount)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func associationARN(scope api.Scope, clusterName, id string) string {
	return scope.ARN("eks", "podidentityassociation/"+clusterName+"/"+id)
}

func (a association) arn(cl cluster.Cluster) string { return associationARN(cl.Scope, cl.Name, a.ID) }

// externalID is what the target role's trust policy sees as sts:ExternalId.
func (a association) externalID(cl cluster.Cluster) string {
	if a.TargetRoleARN == "" {
		return ""
	}
	return strings.Join([]string{cl.Scope.Region, cl.Scope.Account, cl.Name, a.Namespace, a.ServiceAccount}, "/")
}

func (a association) check() error {
	const conform = "The parameter %s contains invalid characters. It should conform to the regular expression %q"
	switch {
	case len(a.Namespace) > validation.DNS1123LabelMaxLength:
		return eksapi.InvalidParameter.Errorf("The parameter namespace is longer than %d characters.", validation.DNS1123LabelMaxLength)
	case len(validation.IsDNS1123Label(a.Namespace)) > 0:
		return eksapi.InvalidParameter.Errorf(conform, "namespace", "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")
	case len(validation.IsDNS1123Subdomain(a.ServiceAccount)) > 0:
		return eksapi.InvalidParameter.Errorf("The parameter serviceAccount must be 1 to 253 lower-case letters, digits, hyphens and dots, as Kubernetes requires.")
	case a.TargetRoleARN != "" && !rolePattern.MatchString(a.TargetRoleARN):
		return eksapi.InvalidParameter.Errorf("The targetRoleArn parameter %.200q is not the ARN of an IAM role.", a.TargetRoleARN)
	case a.Policy == "":
		return nil
	case !a.DisableSessionTags:
		return eksapi.InvalidParameter.Errorf("When policy is specified, disableSessionTags must be set to true.")
	case utf8.RuneCountInString(a.Policy) > maxPolicy:
		return eksapi.InvalidParameter.Errorf("The policy parameter is longer than %d characters.", maxPolicy)
	}
	if _, err := policy.Parse(a.Policy, policy.Identity); err != nil {
		return eksapi.InvalidParameter.Errorf("The policy parameter is not a valid session policy: %v", err)
	}
	return nil
}

// setRole binds the association to the role that has this ARN now.
func (s *Service) setRole(c *api.Call, a *association, roleARN string) error {
	if err := eksapi.PassRole(c, "roleArn", roleARN, Audience); err != nil {
		return err
	}
	role, err := s.config.IAM.Role(c.Tx, roleARN)
	if errors.Is(err, store.ErrNotFound) {
		return eksapi.InvalidParameter.Errorf("Role provided in the request does not exist: roleArn %.200q.", roleARN)
	}
	a.RoleARN, a.RoleID = role.ARN, role.ID
	return err
}

// add checks and stores a new association. Its caller has authorized that.
func (s *Service) add(c *api.Call, cl cluster.Cluster, a association, tags map[string]string) (association, error) {
	a.ID, a.ClusterID, a.CreatedAt, a.ModifiedAt = "a-"+strings.ToLower(rand.Text()[:17]), cl.ID, c.Now, c.Now
	if err := a.check(); err != nil {
		return a, err
	}
	if err := s.setRole(c, &a, a.RoleARN); err != nil {
		return a, err
	}
	if other, err := associationOf(c.Tx, cl.ID, a.Namespace, a.ServiceAccount); err == nil {
		return a, eksapi.ResourceInUse.Errorf("Association already exists: %s", other.ID).With("clusterName", cl.Name)
	} else if !errors.Is(err, store.ErrNotFound) {
		return a, err
	}
	count, err := associations.Count(c.Tx, "WHERE cluster_id = $1", cl.ID)
	if err != nil {
		return a, err
	}
	if err := associationQuota.Check(c.Tx, count+1, eksapi.LimitExceeded); err != nil {
		return a, err
	}
	if err := eksapi.AddResource(c, cl.ID, a.arn(cl), tags); err != nil {
		return a, err
	}
	return a, associations.Insert(c.Tx, a)
}

func remove(tx *store.Tx, cl cluster.Cluster, a association) error {
	if err := eksapi.RemoveResource(tx, a.arn(cl)); err != nil {
		return err
	}
	return associations.Delete(tx, a.ID)
}
