package kms

import (
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const day = 24 * time.Hour

// State is a key's state in the API.
type State string

// The states of a key.
const (
	StateEnabled         State = "Enabled"
	StateDisabled        State = "Disabled"
	StatePendingDeletion State = "PendingDeletion"
)

// key is a KMS key. Deletion and rotation are dates, so both follow the service clock with no loop to drive them.
type key struct {
	ID          string    `db:"id"`
	Scope       api.Scope `db:"scope"`
	CreatedAt   time.Time `db:"created_at"`
	Description string    `db:"description"`
	Enabled     bool      `db:"enabled"`
	DeletionAt  time.Time `db:"deletion_at"` // zero unless its deletion is scheduled

	Secret        []byte    `db:"secret"`         // each version of the key's material is derived from it
	Rotations     int64     `db:"rotations"`      // those before RotatingSince
	RotatingSince time.Time `db:"rotating_since"` // zero while automatic rotation is off
	RotationDays  int64     `db:"rotation_days"`

	Policy   string            `db:"policy"`
	Bindings map[string]string `db:"bindings"`
	Tags     map[string]string `db:"tags"`
}

var keys = store.NewTable[key]("kms_keys", "id")

// undeleted selects the keys that still exist at the time $1.
const undeleted = "(deletion_at = 0 OR deletion_at > $1)"

// eraseDeleted removes the keys whose waiting period is over, with their material, aliases and grants.
func eraseDeleted(c *api.Call) error { return keys.DeleteAll(c.Tx, "WHERE NOT "+undeleted, c.Now) }

func (k key) arn() string { return k.Scope.ARN(serviceName, "key/"+k.ID) }

func (k key) state() State {
	switch {
	case !k.DeletionAt.IsZero():
		return StatePendingDeletion
	case k.Enabled:
		return StateEnabled
	}
	return StateDisabled
}

// checkKept refuses a key that is about to be deleted.
func (k key) checkKept() error {
	if k.state() == StatePendingDeletion {
		return InvalidState.Errorf("%s is pending deletion.", k.arn())
	}
	return nil
}

// checkUsable refuses a key that cannot encrypt or decrypt.
func (k key) checkUsable() error {
	if k.state() == StateDisabled {
		return Disabled.Errorf("%s is disabled.", k.arn())
	}
	return k.checkKept()
}

// rotation returns the version of the material that encrypts now, and when the next takes over, if one will.
func (k key) rotation(now time.Time) (version int64, next time.Time) {
	if k.RotatingSince.IsZero() {
		return k.Rotations, time.Time{}
	}
	period := time.Duration(k.RotationDays) * day
	passed := max(now.Sub(k.RotatingSince)/period, 0)
	return k.Rotations + int64(passed), k.RotatingSince.Add((passed + 1) * period)
}

// Metadata is a key on the wire.
type Metadata struct {
	KeyID, ARN, AWSAccountID string
	CreationDate             time.Time
	DeletionDate             time.Time
	Description              string `wire:",always"`
	Enabled, MultiRegion     bool
	KeyState                 State
	KeyManager, Origin       string
	KeySpec, KeyUsage        string
	CustomerMasterKeySpec    string
	EncryptionAlgorithms     []string
	CurrentKeyMaterialID     string
}

// The only kind of key that is built.
const (
	symmetric     = "SYMMETRIC_DEFAULT"
	forEncryption = "ENCRYPT_DECRYPT"
	madeByKMS     = "AWS_KMS"
)

func (k key) metadata(now time.Time) Metadata {
	version, _ := k.rotation(now)
	return Metadata{
		KeyID: k.ID, ARN: k.arn(), AWSAccountID: k.Scope.Account, CreationDate: k.CreatedAt, DeletionDate: k.DeletionAt,
		Description: k.Description, Enabled: k.state() == StateEnabled, KeyState: k.state(), KeyManager: "CUSTOMER", Origin: madeByKMS,
		KeySpec: symmetric, KeyUsage: forEncryption, CustomerMasterKeySpec: symmetric, EncryptionAlgorithms: []string{symmetric},
		CurrentKeyMaterialID: k.materialID(version),
	}
}
