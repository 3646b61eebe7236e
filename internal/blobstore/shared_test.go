package blobstore_test

import (
	"bytes"
	"errors"
	"io/fs"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/blobstore"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestEveryHostReadsWhatOneStored(t *testing.T) {
	db := storetest.OpenAt(t, storetest.Postgres(t), blobstore.Schema)
	host := func() *blobstore.Store {
		s, err := blobstore.OpenShared(t.Context(), t.TempDir(), db, "layers")
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	change := func(statement string) {
		storetest.Write(t, db, func(tx *store.Tx) error { return tx.Exec(statement) })
	}
	var last digest.Digest
	for _, size := range []int{0, 1 << 20, 2<<20 + 1} {
		content := bytes.Repeat([]byte{7}, size)
		d, err := host().Put(content)
		if err != nil {
			t.Fatal(err)
		}
		known, _ := host().Size(d)
		if got, err := host().Read(d); err != nil || !bytes.Equal(got, content) || known != int64(size) {
			t.Errorf("of %d bytes, another host knows %d and read %d: %v", size, known, len(got), err)
		}
		last = d
	}

	change("UPDATE blob_chunks SET content = 'x' WHERE position > 0")
	if _, err := host().Sweep(nil); err != nil {
		t.Fatal(err)
	}
	if _, err := host().Read(last); !errors.Is(err, blobstore.ErrWrongDigest) {
		t.Errorf("a damaged blob, too young to be swept, gave %v", err)
	}
	change("UPDATE blobs SET touched = 1")
	empty := digest.FromBytes(nil)
	if _, err := host().Sweep(map[digest.Digest]bool{empty: true}); err != nil {
		t.Fatal(err)
	}
	_, kept := host().Size(empty)
	if _, err := host().Read(last); !errors.Is(err, fs.ErrNotExist) || !kept {
		t.Errorf("the swept blob gave %v, and the other is kept: %t", err, kept)
	}
}
