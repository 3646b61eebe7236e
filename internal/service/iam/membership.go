package iam

import "github.com/slipway-k8s/slipway/internal/store"

// membership puts a user in a group, or a role in an instance profile.
type membership struct {
	MemberID    string `db:"member_id"`
	ContainerID string `db:"container_id"`
}

var memberships = store.NewTable[membership]("iam_memberships", "member_id", "container_id")

func membersOf(tx *store.Tx, container entity) ([]entity, error) {
	return entities.All(tx, "JOIN iam_memberships ON id = member_id WHERE container_id = $1", container.ID)
}

func containersOf(tx *store.Tx, member entity) ([]entity, error) {
	return entities.All(tx, "JOIN iam_memberships ON id = container_id WHERE member_id = $1", member.ID)
}
