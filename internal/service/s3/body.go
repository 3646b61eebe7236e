package s3

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	// chunkSize bounds what a transfer holds in memory, and how long it keeps others from writing. Stored bodies depend on it.
	chunkSize = 1 << 20
	maxBody   = 5 << 30

	// arrivalGrace is how long after its latest chunk a body counts as still arriving.
	arrivalGrace = 15 * time.Minute
	// readerGrace lets downloads of a body finish after it has been replaced or deleted.
	readerGrace = time.Minute
)

// body is the bytes of one PUT. They never change.
type body struct {
	ID   string `db:"body_id"`
	Size int64  `db:"size"`
}

// arrival is a body of which all but the tail is stored, and which nothing holds yet.
type arrival struct {
	body
	chunks int
	tail   []byte
}

func newArrival() *arrival { return &arrival{body: body{ID: api.RandomHex(32)}} }

// receive stores the request's body as it comes, each chunk in a transaction of its own, and then calls keep.
// A body of less than a chunk, as most are, is written only by keep.
func (r *request) receive(d *digest, keep func(*arrival) error) error {
	decoded, _ := strconv.ParseInt(r.header.Get("X-Amz-Decoded-Content-Length"), 10, 64)
	if cmp.Or(decoded, r.length) > maxBody {
		return errTooLarge()
	}
	a := newArrival()
	err := r.fill(a, io.TeeReader(r.Body(), d))
	if err == nil {
		err = r.verify(d)
	}
	if err == nil {
		err = keep(a)
	}
	if err != nil && a.chunks > 0 {
		// If this fails too, the chunks go when their grace ends.
		_ = r.config.DB.Write(context.WithoutCancel(r.ctx), func(tx *store.Tx) error {
			tx.Notify(loosened, "")
			return tx.Exec("UPDATE s3_loose_bodies SET due = 0 WHERE id = $1", a.ID)
		})
	}
	return err
}

func errTooLarge() error {
	return entityTooLarge.Errorf("Your proposed upload exceeds the maximum allowed size of %d bytes.", int64(maxBody))
}

func (r *request) fill(a *arrival, source io.Reader) error {
	var chunk bytes.Buffer
	for {
		chunk.Reset()
		n, err := chunk.ReadFrom(io.LimitReader(source, chunkSize))
		switch a.Size += n; {
		case err != nil:
			return err
		case a.Size > maxBody:
			return errTooLarge()
		case n < chunkSize:
			a.tail = chunk.Bytes()
			return nil
		}
		if err := r.config.DB.Write(r.ctx, func(tx *store.Tx) error { return a.addChunk(tx, chunk.Bytes(), r.config.Now()) }); err != nil {
			return err
		}
		a.chunks++
	}
}

func (a *arrival) addChunk(tx *store.Tx, data []byte, now time.Time) (err error) {
	if a.chunks == 0 {
		err = tx.Exec("INSERT INTO s3_loose_bodies (id, due) VALUES ($1, $2)", a.ID, now.Add(arrivalGrace))
	} else {
		err = tx.ExecOne("UPDATE s3_loose_bodies SET due = $2 WHERE id = $1 AND due > $3", a.ID, now.Add(arrivalGrace), now)
	}
	if err != nil {
		return fmt.Errorf("keeping a body that is still arriving: %w", err)
	}
	return insertChunk(tx, a.ID, a.chunks, data)
}

// settle stores the tail, in the transaction that gives the body to an object or a part.
func (a *arrival) settle(tx *store.Tx, now time.Time) error {
	if a.chunks > 0 {
		if err := tx.ExecOne("DELETE FROM s3_loose_bodies WHERE id = $1 AND due > $2", a.ID, now); err != nil {
			return fmt.Errorf("keeping a body that has arrived: %w", err)
		}
	}
	number := a.chunks
	for data := range slices.Chunk(a.tail, chunkSize) {
		if err := insertChunk(tx, a.ID, number, data); err != nil {
			return err
		}
		number++
	}
	return nil
}

func insertChunk(tx *store.Tx, id string, number int, data []byte) error {
	return tx.Exec("INSERT INTO s3_chunks (body_id, number, data) VALUES ($1, $2, $3)", id, number, data)
}

// loosen gives up bodies that nothing holds any more.
func loosen(tx *store.Tx, now time.Time, bodies ...body) error {
	for _, b := range bodies {
		if err := tx.Exec("INSERT INTO s3_loose_bodies (id, due) VALUES ($1, $2)", b.ID, now.Add(readerGrace)); err != nil {
			return err
		}
	}
	return nil
}

// copySpan writes a span of the bodies' bytes. It holds no transaction while the client is slow.
func (s *Service) copySpan(ctx context.Context, w io.Writer, bodies []body, want span) error {
	for _, b := range bodies {
		for want.start < b.Size && want.length > 0 {
			data, err := store.Load(ctx, s.config.DB, func(tx *store.Tx) ([]byte, error) {
				return store.Value[[]byte](tx, "SELECT data FROM s3_chunks WHERE body_id = $1 AND number = $2", b.ID, want.start/chunkSize)
			})
			if err != nil {
				return fmt.Errorf("reading an object's body: %w", err)
			}
			data = data[want.start%chunkSize:]
			n, err := w.Write(data[:min(int64(len(data)), want.length)])
			if err != nil {
				return err
			}
			want = span{want.start + int64(n), want.length - int64(n)}
		}
		want.start -= b.Size
	}
	return nil
}
