package controlplane

import (
	"context"
	"encoding/base64"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/kube/client"
)

const encryptionPath = configDir + "encryption.yaml"

// Encryption is how an API server stores Secrets.
type Encryption struct {
	DataKey []byte // 32 bytes, or nil to store them in clear text
	// ReadOnly makes it read what the key encrypted and still write clear text, for as long as
	// another member may lack the key.
	ReadOnly bool
}

// config always keeps the identity provider, which reads what was stored before encryption began.
func (e Encryption) config() []byte {
	providers := "{identity: {}}"
	if e.DataKey != nil {
		box := fmt.Sprintf("{secretbox: {keys: [{name: kms, secret: %q}]}}", base64.StdEncoding.EncodeToString(e.DataKey))
		if e.ReadOnly {
			providers += ", " + box
		} else {
			providers = box + ", " + providers
		}
	}
	return fmt.Appendf(nil, "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources: [{resources: [secrets], providers: [%s]}]\n", providers)
}

var secrets = corev1.SchemeGroupVersion.WithResource("secrets")

// RewriteSecrets has the API server store every Secret again, which it does only for those
// that are not yet under its current key. It is safe to repeat.
func RewriteSecrets(ctx context.Context, kube *client.Client) error {
	all := kube.Dynamic.Resource(secrets)
	for page := (metav1.ListOptions{Limit: 100}); ; {
		list, err := all.List(ctx, page)
		if err != nil {
			return fmt.Errorf("listing Secrets: %w", err)
		}
		for _, secret := range list.Items {
			// After a conflict, somebody else has just stored it.
			_, err := all.Namespace(secret.GetNamespace()).Update(ctx, &secret, metav1.UpdateOptions{FieldManager: client.FieldManager})
			if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				return fmt.Errorf("storing the Secret %s/%s again: %w", secret.GetNamespace(), secret.GetName(), err)
			}
		}
		if page.Continue = list.GetContinue(); page.Continue == "" {
			return nil
		}
	}
}
