package journal

import "github.com/slipway-k8s/slipway/internal/store"

// Selection is a kind of record.
type Selection string

// The selections.
const (
	Everything Selection = ""
	Changes    Selection = "WHERE NOT read_only AND event_id <> ''"
	Denials    Selection = "WHERE explanation <> ''"
)

// Recent returns the newest stored records of every account and Region.
func Recent(tx *store.Tx, which Selection, limit int) ([]Record, error) {
	return records.All(tx, string(which)+" ORDER BY recorded_at DESC LIMIT $1", limit)
}
