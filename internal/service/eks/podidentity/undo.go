package podidentity

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

// change is what SetOwned did to one association.
type change struct {
	Before, After *association      // nil where there was none
	Tags          map[string]string // of one that was removed
}

// Undo takes back the changes that SetOwned returned. It needs no permission, since it gives
// no role that was not given before. What a user has done to an association since then stays.
func (*Service) Undo(tx *store.Tx, clusterID string, record []byte) error {
	var changes []change
	if err := json.Unmarshal(record, &changes); err != nil {
		return fmt.Errorf("reading an add-on's changes to its associations: %w", err)
	}
	cl, err := cluster.Get(tx, clusterID)
	if err != nil {
		return err
	}
	for _, ch := range changes {
		if err := ch.undo(tx, cl); err != nil {
			return err
		}
	}
	return nil
}

func (ch change) undo(tx *store.Tx, cl cluster.Cluster) error {
	if ch.After == nil {
		return restore(tx, cl, *ch.Before, ch.Tags)
	}
	current, err := associations.Get(tx, ch.After.ID)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil || current.RoleID != ch.After.RoleID:
		return err
	case ch.Before == nil:
		return remove(tx, cl, current)
	}
	current.RoleARN, current.RoleID = ch.Before.RoleARN, ch.Before.RoleID
	return associations.Update(tx, current)
}

// restore does nothing if the service account has been given another association.
func restore(tx *store.Tx, cl cluster.Cluster, a association, tags map[string]string) error {
	if _, err := associationOf(tx, cl.ID, a.Namespace, a.ServiceAccount); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if err := eksapi.RestoreResource(tx, cl.Scope, cl.ID, a.arn(cl), tags); err != nil {
		return err
	}
	return associations.Insert(tx, a)
}
