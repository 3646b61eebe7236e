package datadir

import (
	"crypto/ecdh"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
)

// HostKey returns the key that makes this directory one host of its installation, and makes it on first use.
func (d *Dir) HostKey() (*ecdh.PrivateKey, error) {
	text, err := d.read(keyFile)
	if err != nil {
		return nil, err
	}
	if text == "" {
		key, err := ecdh.X25519().GenerateKey(rand.Reader)
		if err != nil {
			return nil, err
		}
		return key, d.write(keyFile, hex.EncodeToString(key.Bytes()))
	}
	raw, err := hex.DecodeString(text)
	key, invalid := ecdh.X25519().NewPrivateKey(raw)
	if err != nil || invalid != nil {
		return nil, fmt.Errorf("%s is damaged; restore it from a backup, as this host's machines belong to it", d.File(keyFile))
	}
	return key, nil
}

func (d *Dir) write(name, line string) error {
	f, err := os.OpenFile(d.File(name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(line + "\n")
	return errors.Join(err, f.Sync(), f.Close())
}
