package fleet_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
)

func TestASnapshotComesBackWholeOrNotAtAll(t *testing.T) {
	content := make([]byte, 5<<19)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	storetest.OnBothEngines(t, func(t *testing.T, location string) {
		db := storetest.OpenAt(t, location, fleet.Schema)
		for id, damage := range map[string]string{
			"whole":     "",
			"cut short": "DELETE FROM snapshot_chunks WHERE snapshot_id = $1 AND position = 2",
			"holed":     "DELETE FROM snapshot_chunks WHERE snapshot_id = $1 AND position = 1",
			"empty":     "DELETE FROM snapshot_chunks WHERE snapshot_id = $1",
			"another":   "UPDATE snapshots SET digest = '00' WHERE id = $1",
		} {
			storetest.Write(t, db, func(tx *store.Tx) error {
				return fleet.PutSnapshot(tx, fleet.Snapshot{ID: id, State: fleet.SnapshotWanted})
			})
			if err := fleet.FillSnapshot(t.Context(), db, id, bytes.NewReader(content), 7); err != nil {
				t.Fatal(err)
			}
			if damage != "" {
				storetest.Write(t, db, func(tx *store.Tx) error { return tx.Exec(damage, id) })
			}
			var got bytes.Buffer
			s := storetest.Load(t, db, func(tx *store.Tx) (fleet.Snapshot, error) { return fleet.GetSnapshot(tx, id) })
			err := fleet.CopySnapshot(t.Context(), db, s, &got)
			if damage == "" && (err != nil || !bytes.Equal(got.Bytes(), content)) || damage != "" && !errors.Is(err, fleet.ErrCorruptSnapshot) {
				t.Errorf("%s: got %d bytes and %v", id, got.Len(), err)
			}
		}
		if err := fleet.FillSnapshot(t.Context(), db, "whole", io.LimitReader(bytes.NewReader(content), 9), 8); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("filling a snapshot again: %v", err)
		}
	})
}

func TestAnOrderIsClaimedOnceAndKeepsItsOutcome(t *testing.T) {
	storetest.OnBothEngines(t, func(t *testing.T, location string) {
		db, order := storetest.OpenAt(t, location, fleet.Schema), fleet.Order{ID: "one", Kind: fleet.RestartMachine}
		claim := func(tx *store.Tx) error { return fleet.ClaimOrder(tx, order.ID) }
		report := func(tx *store.Tx) error { return fleet.ReportOrder(tx, order, "") }
		storetest.Write(t, db, func(tx *store.Tx) error { return fleet.IssueOrder(tx, order) })
		for i, step := range []struct {
			do   func(*store.Tx) error
			want error
		}{{report, store.ErrNotFound}, {claim, nil}, {claim, store.ErrNotFound}, {report, nil}, {report, store.ErrNotFound}, {claim, store.ErrNotFound}} {
			if err := db.Write(t.Context(), step.do); !errors.Is(err, step.want) {
				t.Errorf("step %d: got %v, want %v", i, err, step.want)
			}
		}
	})
}
