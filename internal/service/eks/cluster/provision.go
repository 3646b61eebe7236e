package cluster

import (
	"context"
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/kube/pki"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

// addMember gives a new cluster its signing key, its member and its endpoint, in one transaction.
func (r *reconciler) addMember(ctx context.Context, cl Cluster) error {
	key, err := newSigningKey(cl.ID, 1, r.Calls.Now())
	if err != nil {
		return err
	}
	return r.report(ctx, cl, func(tx *store.Tx, cl *Cluster) error {
		c := r.Calls.AsService(tx, eksapi.ServicePrincipal, cl.Scope)
		eni, err := r.attach(c, *cl)
		if refusal, ok := errors.AsType[*api.Error](err); ok {
			code := issueNotFound
			if refusal.Code == ec2.InsufficientFreeAddresses {
				code = issueAddresses
			}
			return giveUp(tx, cl, issue{code, "The control plane cannot be given an address: " + refusal.Message})
		} else if err != nil {
			return err
		}
		if err := signingKeys.Insert(tx, key); err != nil {
			return err
		}
		return r.launch(tx, *cl, Member{ID: "cp-" + api.RandomHex(17), ClusterID: cl.ID, InterfaceID: eni.ID, Address: eni.Address})
	})
}

// attach takes an address from the first of the cluster's subnets that has one.
func (r *reconciler) attach(c *api.Call, cl Cluster) (eni ec2.Interface, err error) {
	for _, subnet := range cl.SubnetIDs {
		err = c.Tx.Savepoint(func() (err error) {
			eni, err = r.Network.CreateManagedInterface(c, ec2.ManagedInterface{
				SubnetID: subnet, Description: "Amazon EKS " + cl.Name, GroupIDs: cl.memberGroups(),
			})
			return err
		})
		if _, refused := errors.AsType[*api.Error](err); !refused {
			break
		}
	}
	return eni, err
}

func (r *reconciler) launch(tx *store.Tx, cl Cluster, m Member) error {
	spec, err := r.memberSpec(tx, cl, m)
	if err != nil {
		return err
	}
	if err := members.Insert(tx, m); err != nil {
		return err
	}
	if err := fleet.CreateMachine(tx, fleet.Machine{ID: m.ID, Kind: fleet.Member, Owner: cl.ID, Network: cl.VPCID, Address: m.Address}, spec); err != nil {
		return err
	}
	if err := fleet.SetForward(tx, cl.ID, cl.VPCID, apiAddresses([]Member{m})); err != nil {
		return err
	}
	return limitEndpoint(tx, cl)
}

func (r *reconciler) memberSpec(tx *store.Tx, cl Cluster, m Member) (fleet.Spec, error) {
	s, err := clusterSecrets.Get(tx, cl.ID)
	if err != nil {
		return fleet.Spec{}, err
	}
	keys, err := store.Values[[]byte](tx, "SELECT private_key FROM eks_signing_keys WHERE cluster_id = $1 ORDER BY serial DESC", cl.ID)
	if err != nil {
		return fleet.Spec{}, err
	}
	encryption, err := r.memberEncryption(tx, cl)
	if err != nil {
		return fleet.Spec{}, err
	}
	return controlplane.Member{
		ID: m.ID, Address: m.Address, Kubernetes: cl.Kubernetes(), ClusterName: cl.Name,
		Hosts: []string{r.PublicHost, cl.InternalHost()}, ServiceCIDR: cl.ServiceCIDR, Issuer: cl.Issuer, SigningKeys: keys,
		CA:      pki.Authority{Cert: cl.CACertificate, Key: s.CAKey},
		ProxyCA: pki.Authority{Cert: s.ProxyCA, Key: s.ProxyCAKey},
		EtcdCA:  pki.Authority{Cert: s.EtcdCA, Key: s.EtcdCAKey},

		Encryption: encryption,
	}.Spec()
}
