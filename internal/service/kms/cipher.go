package kms

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"
)

// A ciphertext is a header, and then AES-256-GCM's nonce, text and tag. The header is a format
// byte, the key's id and the version of its material; the tag covers it and the encryption context.
const (
	ciphertextFormat = 1
	headerSize       = 1 + 16 + 8
)

func randomBytes(n int) []byte {
	b := make([]byte, n)
	rand.Read(b) //nolint:errcheck // it never fails
	return b
}

func (k key) materialID(version int64) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d", k.ID, version))
	return hex.EncodeToString(sum[:])
}

func (k key) material(version int64) (cipher.AEAD, error) {
	derived, err := hkdf.Key(sha256.New, k.Secret, nil, k.materialID(version), 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func authenticatedData(header []byte, context map[string]string) []byte {
	data := slices.Clone(header)
	for _, name := range slices.Sorted(maps.Keys(context)) {
		data = fmt.Appendf(data, "%d:%s%d:%s", len(name), name, len(context[name]), context[name])
	}
	return data
}

func (k key) seal(version int64, plaintext []byte, context map[string]string) ([]byte, error) {
	aead, err := k.material(version)
	if err != nil {
		return nil, err
	}
	id := uuid.MustParse(k.ID)
	header := binary.BigEndian.AppendUint64(append([]byte{ciphertextFormat}, id[:]...), uint64(version))
	return aead.Seal(header, nil, plaintext, authenticatedData(header, context)), nil
}

// ciphertext is a blob whose header has been read, and not yet authenticated.
type ciphertext struct {
	keyID   string
	version int64
	blob    []byte
}

func parseCiphertext(blob []byte) (ciphertext, error) {
	if len(blob) < headerSize || blob[0] != ciphertextFormat {
		return ciphertext{}, invalidCiphertext.Errorf("The ciphertext was not made by this KMS, or has been damaged.")
	}
	return ciphertext{uuid.UUID(blob[1:17]).String(), int64(binary.BigEndian.Uint64(blob[17:headerSize])), blob}, nil
}

func (k key) unseal(c ciphertext, context map[string]string) ([]byte, error) {
	aead, err := k.material(c.version)
	if err != nil {
		return nil, err
	}
	plaintext, err := aead.Open(nil, nil, c.blob[headerSize:], authenticatedData(c.blob[:headerSize], context))
	if err != nil {
		return nil, invalidCiphertext.Errorf("The ciphertext has been damaged, or the encryption context is not the one that it was made with.")
	}
	return plaintext, nil
}
