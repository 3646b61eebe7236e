package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/accesspolicy"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/awsauth"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	mastersGroup       = "system:masters"
	authenticatedGroup = "system:authenticated"
)

// identity is what a caller is in a cluster at this moment.
type identity struct {
	username string
	groups   []string // never mastersGroup
	master   bool
	grants   []accesspolicy.Grant

	principal api.Principal // zero for the user of an identity provider
	// One of these let the caller in.
	entry    *entry
	mapping  *awsauth.Mapping
	provider *provider
}

// named sets the user. The API server asks no authorizer about a member of system:masters, so
// removing one would take as long as its token is cached. The group is withheld and its rights granted here.
func (id identity) named(username string, groups []string) identity {
	id.username, id.master = username, slices.Contains(groups, mastersGroup)
	id.groups = slices.DeleteFunc(slices.Clone(groups), func(group string) bool { return group == mastersGroup })
	return id
}

// refusal says why a cluster does not know a caller. It holds no secret.
type refusal struct {
	principal   api.Principal // as far as it is known
	cause       string        // is the same for the refusal's repeats
	explanation string
}

func (r *refusal) Error() string { return r.explanation }

// refusedKey turns IAM's refusal of a key into a cluster's.
func refusedKey(accessKeyID string, err error) error {
	if failure, ok := errors.AsType[*api.Error](err); ok {
		return &refusal{cause: failure.Code.Name + " " + accessKeyID, explanation: failure.Explanation}
	}
	return err
}

// identifyByEntry returns an identity with no entry if the principal has none that counts.
func (s *Service) identifyByEntry(tx *store.Tx, cl cluster.Cluster, p api.Principal) (identity, error) {
	id := identity{principal: p}
	e, err := entryByID(tx, cl.ID, p.EntityID)
	if errors.Is(err, store.ErrNotFound) {
		return id, nil
	}
	if err != nil || !e.countsIn(cl.AuthenticationMode) {
		return id, err
	}
	id.entry = &e
	if id.grants, err = grants.All(tx, "WHERE entry_arn = $1 ORDER BY policy", e.ARN); err != nil {
		return id, err
	}
	username, err := s.expand(tx, e.Username, p)
	return id.named(username, e.Groups), err
}

// identifyByMapping is for a principal with no entry. It calls the cluster, so it runs outside any transaction.
func (s *Service) identifyByMapping(ctx context.Context, cl cluster.Cluster, p api.Principal) (identity, error) {
	var config awsauth.Config
	if cl.AuthenticationMode != cluster.API {
		var err error
		if config, err = s.awsAuth.Read(ctx, cl.ID); err != nil {
			return identity{}, fmt.Errorf("reading the aws-auth ConfigMap: %w", err)
		}
	}
	return store.Load(ctx, s.config.DB, func(tx *store.Tx) (id identity, err error) {
		m, ok := config.Find(awsauth.Canonical(p.EntityARN), p.Account)
		if !ok {
			return id, stranger(tx, cl, p, config)
		}
		names := append([]string{cmp.Or(m.Username, awsauth.Canonical(p.EntityARN))}, m.Groups...)
		for i := range names {
			if names[i], err = s.expand(tx, names[i], p); err != nil {
				return id, err
			}
		}
		return identity{principal: p, mapping: &m}.named(names[0], names[1:]), nil
	})
}

func (s *Service) readAWSAuth(ctx context.Context, clusterID string) (map[string]string, error) {
	kube, err := s.config.Clients.Observer(ctx, clusterID)
	if err != nil {
		return nil, err
	}
	object, err := client.ConfigMaps.In(kube, awsauth.Namespace).Get(ctx, awsauth.Name)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return object.Data, nil
}

func stranger(tx *store.Tx, cl cluster.Cluster, p api.Principal, config awsauth.Config) error {
	e, err := entryFor(tx, cl.ID, p.EntityARN)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	recreated := err == nil && e.PrincipalID != p.EntityID
	explanation := explainStranger(cl, p, recreated, config)
	return &refusal{principal: p, cause: explanation, explanation: explanation}
}

// expand fills in the placeholders of a username or a group.
func (s *Service) expand(tx *store.Tx, template string, p api.Principal) (string, error) {
	if !strings.Contains(template, "{{") {
		return template, nil
	}
	var hostname string
	if strings.Contains(template, privateDNSName) {
		instance, err := s.config.Instances.Instance(tx, p.SessionName)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return "", err
		}
		// A terminated instance's name may be another's by now.
		if hostname = instance.PrivateDNSName; instance.Scope.Account != p.Account || instance.State == ec2.Terminated {
			return "", &refusal{principal: p, cause: "no instance", explanation: explainNoInstance(p)}
		}
	}
	return strings.NewReplacer(
		sessionName, strings.ReplaceAll(p.SessionName, "@", "-"), sessionNameRaw, p.SessionName, privateDNSName, hostname,
		"{{AccountID}}", p.Account, "{{AccessKeyID}}", p.AccessKeyID,
	).Replace(template), nil
}
