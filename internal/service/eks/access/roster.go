package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/service/eks/access/accesspolicy"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/awsauth"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Holder is one way into a cluster.
type Holder struct {
	Principal string // an ARN, or an issuer's URL
	Through   string // "Access entry", "aws-auth" or "OIDC provider"
	Detail    string
	Username  string // a template
	Groups    []string
	Grants    []accesspolicy.Grant
	Void      string // why it lets nobody in, if that is so
}

// Roster is who may use a cluster.
type Roster struct {
	Holders []Holder
	Faults  []string // what is wrong with aws-auth, or why it cannot be read
}

var origins = map[origin]string{
	byCreation: "made for the cluster's creator", byNodeGroup: "made for a node group", byFargate: "made for a Fargate profile",
}

// Roster lists the access entries, aws-auth mappings and identity providers that the cluster's mode heeds.
func (s *Service) Roster(ctx context.Context, cl cluster.Cluster) (Roster, error) {
	var r Roster
	var config awsauth.Config
	if cl.AuthenticationMode != cluster.API && cl.Serving() {
		var err error
		if config, err = s.awsAuth.Read(ctx, cl.ID); err != nil {
			r.Faults = append(r.Faults, "The aws-auth ConfigMap cannot be read: "+err.Error())
		}
	}
	for _, fault := range config.Faults {
		r.Faults = append(r.Faults, fmt.Sprintf("aws-auth is broken at %s. Nothing under that key counts until it is mended.", fault))
	}
	// The store is asked even if the cluster has used up the caller's time.
	err := s.config.DB.Read(context.WithoutCancel(ctx), func(tx *store.Tx) error {
		entered, err := s.entryHolders(tx, cl)
		if err != nil {
			return err
		}
		issuers, err := providers.All(tx, "WHERE cluster_id = $1 ORDER BY name", cl.ID)
		r.Holders = append(entered, mappingHolders(config, entered)...)
		for _, p := range issuers {
			r.Holders = append(r.Holders, p.holder())
		}
		return err
	})
	return r, err
}

func (s *Service) entryHolders(tx *store.Tx, cl cluster.Cluster) ([]Holder, error) {
	all, err := entries.All(tx, "WHERE cluster_id = $1 ORDER BY principal_arn", cl.ID)
	if err != nil {
		return nil, err
	}
	var holders []Holder
	for _, e := range all {
		if !e.countsIn(cl.AuthenticationMode) {
			continue
		}
		h := Holder{Principal: e.PrincipalARN, Through: "Access entry", Detail: cmp.Or(origins[e.Origin], string(e.Type)), Username: e.Username, Groups: e.Groups}
		if h.Grants, err = grants.All(tx, "WHERE entry_arn = $1 ORDER BY policy", e.ARN); err != nil {
			return nil, err
		}
		switch current, err := s.config.IAM.Entity(tx, e.PrincipalARN); {
		case errors.Is(err, store.ErrNotFound):
			h.Void = "The principal has been deleted."
		case err != nil:
			return nil, err
		case current.ID != e.PrincipalID:
			h.Void = "The principal was deleted and made again, and the entry is for the earlier one."
		}
		holders = append(holders, h)
	}
	return holders, nil
}

func mappingHolders(config awsauth.Config, entered []Holder) (holders []Holder) {
	for _, m := range config.Mappings {
		h := Holder{Principal: m.ARN, Through: awsauth.Name, Detail: fmt.Sprintf("%s, line %d", m.Key, m.Line), Username: cmp.Or(m.Username, m.ARN), Groups: m.Groups}
		winner, _ := config.Find(m.ARN, "")
		switch {
		case awsauth.Canonical(m.ARN) != m.ARN:
			h.Void = "aws-auth knows a role only by its ARN without the path."
		case slices.ContainsFunc(entered, func(e Holder) bool { return e.Void == "" && strings.EqualFold(awsauth.Canonical(e.Principal), m.ARN) }):
			h.Void = "The principal's access entry comes first."
		case winner.Key != m.Key || winner.Line != m.Line:
			h.Void = "A later mapping of the same ARN wins."
		}
		holders = append(holders, h)
	}
	accounts := config.Accounts()
	for _, id := range slices.Sorted(maps.Keys(accounts)) {
		holders = append(holders, Holder{
			Principal: "Every principal of account " + id, Through: awsauth.Name,
			Detail: fmt.Sprintf("%s, line %d", awsauth.AccountsKey, accounts[id]), Username: "{{its ARN}}",
		})
	}
	return holders
}

func (p provider) holder() Holder {
	h := Holder{
		Principal: p.IssuerURL, Through: "OIDC provider", Detail: p.Name + ", for client " + p.ClientID,
		Username: "{{claim " + cmp.Or(p.UsernameClaim, "sub") + "}}",
	}
	if p.UsernamePrefix != "-" {
		h.Username = p.UsernamePrefix + h.Username
	}
	if p.GroupsClaim != "" {
		h.Groups = []string{p.GroupsPrefix + "{{claim " + p.GroupsClaim + "}}"}
	}
	return h
}
