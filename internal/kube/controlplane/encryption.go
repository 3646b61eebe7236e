package controlplane

import (
	"encoding/base64"
	"fmt"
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
