package cluster

import (
	"context"
	"encoding/json"
	"io/fs"
	"testing"
	"testing/synctest"
	"time"

	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

// notebook cannot be written if it is nil.
type notebook map[string][]byte

func (n notebook) Remember(_ context.Context, name string, content []byte) error {
	if n == nil {
		return fs.ErrPermission
	}
	if _, taken := n[name]; !taken {
		n[name] = content
	}
	return nil
}

func (n notebook) Recall(_ context.Context, name string) ([]byte, error) {
	if content, ok := n[name]; ok {
		return content, nil
	}
	return nil, fs.ErrNotExist
}

const oneRole = `[{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRole","metadata":{"name":"view"}}]`

func keepOneRole(t *testing.T, stock *roleStock) error {
	var roles controlplane.DefaultRoles
	check.OK(t, json.Unmarshal([]byte(oneRole), &roles))
	return stock.keep(t.Context(), "1.34", roles)
}

func rolesIn(t *testing.T, stock *roleStock, version string) string {
	return string(check.Must(json.Marshal(stock.of(t.Context(), version))))
}

func TestTheNextServerHasTheRolesOfThatVersionOnly(t *testing.T) {
	notes := notebook{}
	check.OK(t, keepOneRole(t, &roleStock{notes: notes}))
	next := &roleStock{notes: notes}
	check.Equal(t, rolesIn(t, next, "1.34"), oneRole)
	check.Equal(t, rolesIn(t, next, "1.33"), "null")
}

func TestAServerKeepsItsRolesWhateverBecomesOfTheNote(t *testing.T) {
	for name, notes := range map[string]notebook{"unwritable": nil, "empty": {rolesNote("1.34"): nil}, "cut short": {rolesNote("1.34"): []byte(oneRole[:40])}} {
		t.Run(name, func(t *testing.T) {
			stock := &roleStock{notes: notes}
			check.Equal(t, rolesIn(t, stock, "1.34"), "null")
			check.Equal(t, keepOneRole(t, stock) != nil, notes == nil)
			check.Equal(t, rolesIn(t, stock, "1.34"), oneRole)
		})
	}
}

// lockedNotes wait for as long as they are let.
type lockedNotes struct{}

func (lockedNotes) Remember(ctx context.Context, _ string, _ []byte) error {
	<-ctx.Done()
	return ctx.Err()
}

func (n lockedNotes) Recall(ctx context.Context, name string) ([]byte, error) {
	return nil, n.Remember(ctx, name, nil)
}

func TestALockedCacheDoesNotHoldUpAStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stock, began := &roleStock{notes: lockedNotes{}}, time.Now()
		check.Equal(t, rolesIn(t, stock, "1.34"), "null")
		check.Equal(t, keepOneRole(t, stock) != nil, true)
		check.Equal(t, time.Since(began), 2*noteTimeout)
	})
}
