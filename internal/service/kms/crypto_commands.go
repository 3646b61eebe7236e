package kms

import (
	"cmp"
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	maxPlaintext  = 4096
	maxCiphertext = 6144
)

// sealed is what every encrypting operation returns.
type sealed struct {
	KeyID          string
	CiphertextBlob []byte
}

func cryptographic(action string, context map[string]string) use {
	return use{action: action, context: context, shared: true, keys: []api.Key{api.NewKey("kms:EncryptionAlgorithm", symmetric)}}
}

func checkAlgorithm(algorithm string) error {
	if cmp.Or(algorithm, symmetric) != symmetric {
		return invalidUsage.Errorf("Algorithm %s is incompatible with key spec %s.", algorithm, symmetric)
	}
	return nil
}

// seal also returns the id of the material that it used.
func (s *Service) seal(c *api.Call, ref string, u use, plaintext []byte) (sealed, string, error) {
	k, err := s.open(c, ref, u)
	if err := cmp.Or(err, k.checkUsable()); err != nil {
		return sealed{}, "", err
	}
	version, _ := k.rotation(c.Now)
	blob, err := k.seal(version, plaintext, u.context)
	return sealed{k.arn(), blob}, k.materialID(version), err
}

type decryptOutput struct {
	KeyID, KeyMaterialID, EncryptionAlgorithm string
	Plaintext                                 []byte
}

// unseal decrypts under the key that the blob names, which must be the expected one if that is given.
func (s *Service) unseal(c *api.Call, expected string, u use, blob []byte) (decryptOutput, error) {
	if len(blob) > maxCiphertext {
		return decryptOutput{}, invalid.Errorf("CiphertextBlob is longer than %d bytes.", maxCiphertext)
	}
	text, err := parseCiphertext(blob)
	if err != nil {
		return decryptOutput{}, err
	}
	ref := expected
	if ref == "" {
		named, err := keys.Get(c.Tx, text.keyID)
		if errors.Is(err, store.ErrNotFound) || err == nil && named.Scope.Region != c.Scope.Region {
			message := "The ciphertext refers to a customer master key that does not exist, does not exist in this region, or you are not allowed to access."
			return decryptOutput{}, api.Denied(message, "No key in "+c.Scope.Region+" has the id "+text.keyID+".")
		} else if err != nil {
			return decryptOutput{}, err
		}
		ref = named.arn()
	}
	k, err := s.open(c, ref, u)
	if err := cmp.Or(err, k.checkUsable()); err != nil {
		return decryptOutput{}, err
	}
	if k.ID != text.keyID {
		return decryptOutput{}, incorrectKey.Errorf("The key ID in the request does not identify a CMK that can perform this operation.")
	}
	plaintext, err := k.unseal(text, u.context)
	return decryptOutput{k.arn(), k.materialID(text.version), symmetric, plaintext}, err
}

// options are what every cryptographic operation takes.
type options struct {
	GrantTokens
	DryRun
}

// conclude returns the first reason to refuse a request whose work has been tried.
func (o options) conclude(errs ...error) error {
	return cmp.Or(cmp.Or(errs...), o.check(), o.refusal())
}

type (
	encryptInput struct {
		KeyRef
		Plaintext           []byte `wire:",required"`
		EncryptionContext   map[string]string
		EncryptionAlgorithm string
		options
	}
	encryptOutput struct {
		sealed
		EncryptionAlgorithm string
	}
)

func (s *Service) encrypt(c *api.Call, in encryptInput) (encryptOutput, error) {
	if len(in.Plaintext) > maxPlaintext {
		return encryptOutput{}, invalid.Errorf("Plaintext is %d bytes long; the limit is %d.", len(in.Plaintext), maxPlaintext)
	}
	out, _, err := s.seal(c, in.KeyID, cryptographic("Encrypt", in.EncryptionContext), in.Plaintext)
	return encryptOutput{out, symmetric}, in.conclude(err, checkAlgorithm(in.EncryptionAlgorithm))
}

type decryptInput struct {
	CiphertextBlob             []byte `wire:",required"`
	KeyID, EncryptionAlgorithm string
	EncryptionContext          map[string]string
	options
}

func (s *Service) decrypt(c *api.Call, in decryptInput) (decryptOutput, error) {
	out, err := s.unseal(c, in.KeyID, cryptographic("Decrypt", in.EncryptionContext), in.CiphertextBlob)
	return out, in.conclude(err, checkAlgorithm(in.EncryptionAlgorithm))
}

type (
	reEncryptInput struct {
		CiphertextBlob                                            []byte `wire:",required"`
		DestinationKeyID                                          string `wire:",required"`
		SourceKeyID                                               string
		SourceEncryptionContext, DestinationEncryptionContext     map[string]string
		SourceEncryptionAlgorithm, DestinationEncryptionAlgorithm string
		options
	}
	reEncryptOutput struct {
		sealed
		SourceKeyID, SourceKeyMaterialID, DestinationKeyMaterialID string
		SourceEncryptionAlgorithm, DestinationEncryptionAlgorithm  string
	}
)

func (s *Service) reEncrypt(c *api.Call, in reEncryptInput) (reEncryptOutput, error) {
	source, err := s.unseal(c, in.SourceKeyID, cryptographic("ReEncryptFrom", in.SourceEncryptionContext), in.CiphertextBlob)
	if err != nil {
		return reEncryptOutput{}, err
	}
	out, material, err := s.seal(c, in.DestinationKeyID, cryptographic("ReEncryptTo", in.DestinationEncryptionContext), source.Plaintext)
	return reEncryptOutput{out, source.KeyID, source.KeyMaterialID, material, symmetric, symmetric},
		in.conclude(err, checkAlgorithm(in.SourceEncryptionAlgorithm), checkAlgorithm(in.DestinationEncryptionAlgorithm))
}

type (
	dataKeyInput struct {
		KeyRef
		KeySpec           string
		NumberOfBytes     *int
		EncryptionContext map[string]string
		options
	}
	wrappedDataKey struct {
		sealed
		KeyMaterialID string
	}
	dataKey struct {
		wrappedDataKey
		Plaintext []byte
	}
)

func (in dataKeyInput) size() (int, error) {
	switch {
	case (in.KeySpec == "") == (in.NumberOfBytes == nil):
		return 0, invalid.Errorf("Please specify either number of bytes or key spec.")
	case in.KeySpec == "AES_256":
		return 32, nil
	case in.KeySpec == "AES_128":
		return 16, nil
	case in.KeySpec != "":
		return 0, invalid.Errorf("KeySpec must be AES_256 or AES_128, not %s.", in.KeySpec)
	case *in.NumberOfBytes < 1 || *in.NumberOfBytes > 1024:
		return 0, invalid.Errorf("NumberOfBytes is %d; it must be from 1 to 1024.", *in.NumberOfBytes)
	}
	return *in.NumberOfBytes, nil
}

func (s *Service) newDataKey(c *api.Call, action string, in dataKeyInput) (out dataKey, err error) {
	size, badSize := in.size()
	out.Plaintext = randomBytes(size)
	out.sealed, out.KeyMaterialID, err = s.seal(c, in.KeyID, cryptographic(action, in.EncryptionContext), out.Plaintext)
	return out, in.conclude(err, badSize)
}

func (s *Service) generateDataKey(c *api.Call, in dataKeyInput) (dataKey, error) {
	return s.newDataKey(c, "GenerateDataKey", in)
}

func (s *Service) generateWrappedDataKey(c *api.Call, in dataKeyInput) (wrappedDataKey, error) {
	out, err := s.newDataKey(c, "GenerateDataKeyWithoutPlaintext", in)
	return out.wrappedDataKey, err
}
