package cluster

import (
	"errors"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/kms"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Keys is what clusters need of KMS.
type Keys interface {
	// NewEnvelope authorizes its caller.
	NewEnvelope(c *api.Call, keyRef, roleARN, grantName string) (kms.Envelope, error)
	OpenEnvelope(c *api.Call, e kms.Envelope) ([]byte, error)
	DiscardEnvelope(tx *store.Tx, e kms.Envelope) error
}

type (
	// EncryptionConfig says what a KMS key encrypts.
	EncryptionConfig struct {
		Resources []string
		Provider  KeyProvider
	}
	// KeyProvider names a KMS key.
	KeyProvider struct{ KeyARN string }
)

// encryptionStage is how far a cluster has come in encrypting its Secrets. One that is created
// with a key starts at the last stage.
type encryptionStage int

const (
	sharingKey encryptionStage = iota // members learn to read with the key
	rewriting                         // members write with it, and each Secret is stored again
	encrypted
)

// encryption is the data key of a cluster's Secrets.
type encryption struct {
	ClusterID string `db:"cluster_id"`
	KeyRef    string `db:"key_ref"` // as it was given, which may be an alias
	kms.Envelope
	Stage encryptionStage `db:"stage"`
}

var encryptions = store.NewTable[encryption]("eks_encryption", "cluster_id")

var secretsOnly = []string{"secrets"}

func encryptionKeys(configs []EncryptionConfig) []api.Key {
	var arns []string
	for _, config := range configs {
		arns = append(arns, config.Provider.KeyARN)
	}
	return []api.Key{api.NewKey("eks:encryptionConfigProviderKeyArns", arns...)}
}

// addEncryption gives a cluster its data key. As on AWS, the caller grants the cluster's role the use of the KMS key.
func (s *Service) addEncryption(c *api.Call, cl Cluster, configs []EncryptionConfig, stage encryptionStage) error {
	if len(configs) != 1 {
		return eksapi.InvalidParameter.Errorf("encryptionConfig takes exactly one entry, not %d.", len(configs))
	}
	ref, resources := configs[0].Provider.KeyARN, configs[0].Resources
	if ref == "" {
		return eksapi.InvalidParameter.Errorf("encryptionConfig.provider.keyArn is required.")
	}
	if len(resources) > 0 && !slices.Equal(resources, secretsOnly) {
		return eksapi.InvalidParameter.Errorf("Invalid k8s resource for encryption: the only value of encryptionConfig.resources is \"secrets\".")
	}
	envelope, err := s.config.Keys.NewEnvelope(c, ref, cl.RoleARN, "eks-"+cl.ID)
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return eksapi.Reword(err, "The KMS key in encryptionConfig cannot be used: "+refusal.Message+" (Service: AWSKMS; Error Code: "+refusal.Code.Name+")")
	} else if err != nil {
		return err
	}
	return encryptions.Insert(c.Tx, encryption{cl.ID, ref, envelope, stage})
}

// encryptionOf returns nil for a cluster that has no KMS key.
func encryptionOf(tx *store.Tx, clusterID string) (*encryption, error) {
	e, err := encryptions.Get(tx, clusterID)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return &e, err
}

func (e *encryption) describe() []EncryptionConfig {
	if e == nil {
		return nil
	}
	return []EncryptionConfig{{secretsOnly, KeyProvider{e.KeyRef}}}
}

// memberEncryption unwraps the data key. While KMS refuses to, no member can be started or changed.
func (c Config) memberEncryption(tx *store.Tx, cl Cluster) (controlplane.Encryption, error) {
	e, err := encryptionOf(tx, cl.ID)
	if err != nil || e == nil {
		return controlplane.Encryption{}, err
	}
	key, err := c.Keys.OpenEnvelope(c.Calls.AsService(tx, eksapi.ServicePrincipal, cl.Scope), e.Envelope)
	return controlplane.Encryption{DataKey: key, ReadOnly: e.Stage == sharingKey}, err
}

var keyIssues = map[api.Code]string{
	kms.NotFound: "KmsKeyNotFound", kms.Disabled: "KmsKeyDisabled", kms.InvalidState: "KmsKeyMarkedForDeletion", kms.GrantRevoked: "KmsGrantRevoked",
}

// keyIssue says why a cluster's data key cannot be unwrapped, or is the zero issue.
func (c Config) keyIssue(tx *store.Tx, cl Cluster) (issue, error) {
	_, err := c.memberEncryption(tx, cl)
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return issue{keyIssues[refusal.Code], "The KMS key that encrypts the cluster's Secrets cannot be used: " + refusal.Message}, nil
	}
	return issue{}, err
}

// requireKey refuses a change that would restart members while their data key cannot be unwrapped.
func (c Config) requireKey(tx *store.Tx, cl Cluster) error {
	problem, err := c.keyIssue(tx, cl)
	if err != nil || problem == (issue{}) {
		return err
	}
	return eksapi.InvalidRequest.Errorf("%s", problem.message)
}

func (c Config) discardEncryption(tx *store.Tx, clusterID string) error {
	e, err := encryptionOf(tx, clusterID)
	if err != nil || e == nil {
		return err
	}
	return c.Keys.DiscardEnvelope(tx, e.Envelope)
}
