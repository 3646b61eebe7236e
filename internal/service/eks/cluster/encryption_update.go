package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

const encryptionUpdate = "AssociateEncryptionConfig"

// AssociateEncryptionInput is AssociateEncryptionConfig's request.
type AssociateEncryptionInput struct {
	ClusterName        string             `wire:",required"`
	EncryptionConfig   []EncryptionConfig `wire:",required"`
	ClientRequestToken string
}

// AssociateEncryptionConfig encrypts the Secrets of a running cluster.
func (s *Service) AssociateEncryptionConfig(c *api.Call, in AssociateEncryptionInput) (eksapi.UpdateOutput, error) {
	cl, err := Open(c, "eks:AssociateEncryptionConfig", in.ClusterName, encryptionKeys(in.EncryptionConfig)...)
	if err != nil {
		return eksapi.UpdateOutput{}, err
	}
	token := api.ClientToken{Operation: encryptionUpdate + "/" + cl.ID, Token: in.ClientRequestToken, Arguments: in}
	return eksapi.ChangeByUpdate(c, token, func() (eksapi.Update, error) {
		present, err := encryptionOf(c.Tx, cl.ID)
		if err := cmp.Or(err, refuseWhileUpdating(c.Tx, cl, encryptionUpdate), cl.RequireServing()); err != nil {
			return eksapi.Update{}, err
		}
		if present != nil {
			return eksapi.Update{}, eksapi.InvalidParameter.Errorf("Encryption is already enabled for cluster %s, with the key %s. It cannot be changed.", cl.Name, present.KeyRef)
		}
		stage := rewriting
		if cl.Replicated() {
			stage = sharingKey
		}
		cl.Status, cl.Generation = Updating, cl.Generation+1
		if err := cmp.Or(s.addEncryption(c, cl, in.EncryptionConfig, stage), save(c.Tx, cl)); err != nil {
			return eksapi.Update{}, err
		}
		keyARN, _ := json.Marshal(in.EncryptionConfig[0].Provider.KeyARN) // a string cannot fail
		value := `[{"resources":["secrets"],"provider":{"keyArn":` + string(keyARN) + `}}]`
		return eksapi.BeginUpdate(c, cl.ID, cl.ID, encryptionUpdate, eksapi.Param{Type: "EncryptionConfig", Value: value})
	})
}

// settleUpdate runs once every member has the wanted spec. It takes encryption to its next stage, or else ends the update.
func (r *reconciler) settleUpdate(ctx context.Context, cl Cluster, p plane) (time.Duration, error) {
	e, err := store.Load(ctx, r.executor.DB, func(tx *store.Tx) (*encryption, error) { return encryptionOf(tx, cl.ID) })
	switch {
	case err != nil:
		return 0, err
	case e == nil || e.Stage == encrypted:
		return 0, r.finishUpdate(ctx, cl)
	case p.locked != issue{}:
		return memberPoll, nil // nobody can tell which members have the key
	case e.Stage == rewriting:
		err = controlplane.RewriteSecrets(ctx, r.executor.Kube)
	}
	// Admission may never let a Secret be stored again. Other errors pass.
	refused := apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
	if err != nil && !refused {
		return 0, err
	}
	e.Stage++
	return 0, r.report(ctx, cl, func(tx *store.Tx, cl *Cluster) error {
		var failed error
		if refused {
			failed = endUpdate(tx, cl, &eksapi.UpdateError{
				ErrorCode: "AdmissionRequestDenied", ResourceIDs: []string{cl.Name},
				ErrorMessage: "New Secrets are encrypted, but older ones stay in clear text until they are written: " + err.Error(),
			})
		}
		return errors.Join(failed, encryptions.Update(tx, *e))
	})
}
