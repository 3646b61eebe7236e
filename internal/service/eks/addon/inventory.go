package addon

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/kube/apply"
	"github.com/slipway-k8s/slipway/internal/store"
)

// custody says who answers for an object.
type custody string

const (
	managed     custody = "managed"      // its add-on; recorded before the object is first written
	selfManaged custody = "self-managed" // the user, until CreateAddon takes it over
	retired     custody = "retired"      // nobody: it was seen gone, and only a late write can bring it back
)

// entry records an object that a bundle has put, or may have put, in a cluster.
type entry struct {
	ClusterID string  `db:"cluster_id"`
	Group     string  `db:"api_group"`
	Version   string  `db:"version"`
	Kind      string  `db:"kind"`
	Namespace string  `db:"namespace"`
	Name      string  `db:"name"`
	Addon     string  `db:"addon"`
	Custody   custody `db:"custody"`
}

var entries = store.NewTable[entry]("eks_addon_objects", "cluster_id", "api_group", "kind", "namespace", "name")

func (e entry) ref() apply.Ref {
	return apply.Ref{Group: e.Group, Version: e.Version, Kind: e.Kind, Namespace: e.Namespace, Name: e.Name}
}

// inventory is all the entries of one cluster.
type inventory []entry

func inventoryOf(tx *store.Tx, clusterID string) (inventory, error) {
	return entries.All(tx, "WHERE cluster_id = $1 ORDER BY kind, namespace, name", clusterID)
}

func (inv inventory) refs(keep func(entry) bool) []apply.Ref {
	var refs []apply.Ref
	for _, e := range inv {
		if keep(e) {
			refs = append(refs, e.ref())
		}
	}
	return refs
}

func (inv inventory) managedBy(name string) []apply.Ref {
	return inv.refs(func(e entry) bool { return e.Addon == name && e.Custody == managed })
}

// surplus lists what the add-on manages and the manifest does not have.
func (inv inventory) surplus(name string, manifest []*apply.Object) []apply.Ref {
	return slices.DeleteFunc(inv.managedBy(name), func(r apply.Ref) bool { return slices.ContainsFunc(refsOf(manifest), r.Same) })
}

// checkClaim refuses a manifest with an object that another add-on manages.
func (inv inventory) checkClaim(name string, manifest []*apply.Object) error {
	for _, e := range inv {
		if e.Addon != name && e.Custody == managed && slices.ContainsFunc(refsOf(manifest), e.ref().Same) {
			return rivalError{e}
		}
	}
	return nil
}

func refsOf(objects []*apply.Object) []apply.Ref {
	refs := make([]apply.Ref, len(objects))
	for i, o := range objects {
		refs[i] = apply.RefOf(o)
	}
	return refs
}

func record(tx *store.Tx, clusterID, name string, refs []apply.Ref, c custody) error {
	for _, r := range refs {
		if err := entries.Put(tx, entry{clusterID, r.Group, r.Version, r.Kind, r.Namespace, r.Name, name, c}); err != nil {
			return err
		}
	}
	if c == retired {
		tx.Notify(changedIn(clusterID), sweepKey)
	}
	return nil
}
