package access

import (
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/accesspolicy"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/awsauth"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

var entryQuota = api.Quota{Name: "eks.access-entries", Description: "Access entries per cluster", Default: 3000}

// origin is who made an entry.
type origin string

const (
	byRequest   origin = "request"
	byCreation  origin = "creation" // of the cluster, for its creator
	byNodeGroup origin = "node-group"
	byFargate   origin = "fargate-profile"
)

// entry lets one IAM principal into one cluster.
//
// The entries that EKS makes by itself are stored in every mode. While the mode is CONFIG_MAP no
// call shows them and only the creator's counts, so leaving that mode keeps the creator and the managed nodes.
type entry struct {
	ARN          string    `db:"arn"`
	ClusterID    string    `db:"cluster_id"`
	PrincipalARN string    `db:"principal_arn"`
	PrincipalID  string    `db:"principal_id"` // decides who is let in, since an ARN can be reused
	Type         entryType `db:"type"`
	Username     string    `db:"username"` // a template
	Groups       []string  `db:"group_names"`
	Origin       origin    `db:"origin"`
	CreatedAt    time.Time `db:"created_at"`
	ModifiedAt   time.Time `db:"modified_at"`
}

// association is one access policy of an entry.
type association struct {
	EntryARN string `db:"entry_arn"`
	accesspolicy.Grant
	AssociatedAt time.Time `db:"associated_at"`
	ModifiedAt   time.Time `db:"modified_at"`
}

var (
	entries      = store.NewTable[entry]("eks_access_entries", "arn")
	associations = store.NewTable[association]("eks_access_policies", "entry_arn", "policy")
	grants       = store.NewTable[accesspolicy.Grant]("eks_access_policies")
)

// newEntry has the username and groups that AWS gives the type.
func newEntry(cl cluster.Cluster, principalARN, principalID string, t entryType, by origin, now time.Time) entry {
	return entry{
		ARN: entryARN(cl.Scope, cl.Name, principalARN, uuid.NewString()), ClusterID: cl.ID,
		PrincipalARN: principalARN, PrincipalID: principalID, Origin: by,
		Type: t, Username: t.defaultUsername(principalARN), Groups: nodeTypes[t].groups,
		CreatedAt: now, ModifiedAt: now,
	}
}

func entryARN(scope api.Scope, clusterName, principalARN, id string) string {
	principal, _ := arn.Parse(principalARN)
	parts := strings.Split(principal.Resource, "/")
	return scope.ARN("eks", strings.Join([]string{"access-entry", clusterName, parts[0], principal.AccountID, parts[len(parts)-1], id}, "/"))
}

func (e entry) countsIn(mode cluster.AuthenticationMode) bool {
	return mode != cluster.ConfigMap || e.Origin == byCreation
}

func entryFor(tx *store.Tx, clusterID, principalARN string) (entry, error) {
	return entries.One(tx, "WHERE cluster_id = $1 AND principal_arn = $2", clusterID, principalARN)
}

func entryByID(tx *store.Tx, clusterID, principalID string) (entry, error) {
	return entries.One(tx, "WHERE cluster_id = $1 AND principal_id = $2", clusterID, principalID)
}

func addEntry(c *api.Call, e entry, tags map[string]string) error {
	count, err := entries.Count(c.Tx, "WHERE cluster_id = $1", e.ClusterID)
	if err != nil {
		return err
	}
	if err := entryQuota.Check(c.Tx, count+1, eksapi.LimitExceeded); err != nil {
		return err
	}
	if err := eksapi.AddResource(c, e.ClusterID, e.ARN, tags); err != nil {
		return err
	}
	return entries.Insert(c.Tx, e)
}

func removeEntry(tx *store.Tx, e entry) error {
	if err := eksapi.RemoveResource(tx, e.ARN); err != nil {
		return err
	}
	return entries.Delete(tx, e.ARN)
}

func admitCreator(c *api.Call, cl cluster.Cluster, creatorAdmin bool) error {
	if !creatorAdmin {
		return nil
	}
	e := newEntry(cl, c.Caller.EntityARN, c.Caller.EntityID, standard, byCreation, c.Now)
	if err := addEntry(c, e, nil); err != nil {
		return err
	}
	admin := accesspolicy.Grant{Policy: accesspolicy.ClusterAdmin, Scope: accesspolicy.Cluster}
	return associations.Insert(c.Tx, association{e.ARN, admin, c.Now, c.Now})
}

// entryRef is how a request names an entry.
type entryRef struct {
	ClusterName  string `wire:",required"`
	PrincipalARN string `wire:",required"`
}

// find returns the entry without asking for permission.
func (r entryRef) find(c *api.Call) (cluster.Cluster, entry, error) {
	cl, err := cluster.Find(c, r.ClusterName)
	if err != nil {
		return cl, entry{}, err
	}
	if err := requireEntries(cl); err != nil {
		return cl, entry{}, err
	}
	e, err := entryFor(c.Tx, cl.ID, r.PrincipalARN)
	if errors.Is(err, store.ErrNotFound) {
		err = eksapi.ResourceNotFound.Errorf("The specified principalArn could not be found. You can view your available access entries with 'list-access-entries'.")
	}
	return cl, e, err
}

// open returns the entry if the caller may act on it. One who may not is denied whether or not it exists.
func (r entryRef) open(c *api.Call, action string, keys ...api.Key) (cluster.Cluster, entry, error) {
	cl, e, missing := r.find(c)
	if _, refusal := errors.AsType[*api.Error](missing); missing != nil && !refusal {
		return cl, e, missing
	}
	if missing != nil {
		e = entry{ARN: entryARN(c.Scope, r.ClusterName, r.PrincipalARN, "*"), PrincipalARN: r.PrincipalARN}
	}
	keys = append(keys, api.NewKey("eks:clusterName", r.ClusterName))
	if err := eksapi.Authorize(c, action, e.ARN, append(keys, e.conditionKeys()...)...); err != nil {
		return cl, entry{}, err
	}
	return cl, e, missing
}

func (e entry) conditionKeys() []api.Key {
	keys := []api.Key{api.NewKey("eks:principalArn", e.PrincipalARN)}
	if e.Type != "" {
		keys = append(keys, api.NewKey("eks:accessEntryType", string(e.Type)))
	}
	if e.Username != "" {
		keys = append(keys, api.NewKey("eks:username", e.Username))
	}
	if len(e.Groups) > 0 {
		keys = append(keys, api.NewKey("eks:kubernetesGroups", e.Groups...))
	}
	return keys
}

func requireEntries(cl cluster.Cluster) error {
	if cl.AuthenticationMode == cluster.ConfigMap {
		return eksapi.InvalidRequest.Errorf("The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP] to perform this operation.")
	}
	return nil
}

// sessionARN is the ARN of a role's session, or "" if the principal is no role.
func sessionARN(principalARN, sessionName string) string {
	parsed, _ := arn.Parse(awsauth.Canonical(principalARN))
	name, isRole := strings.CutPrefix(parsed.Resource, "role/")
	if !isRole {
		return ""
	}
	return api.NewScope(parsed.AccountID, "").ARN("sts", "assumed-role/"+name+"/"+sessionName)
}
