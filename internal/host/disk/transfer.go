package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/fsync"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	maxPiece = 1 << 20
	// partSuffix marks a copy that is not whole yet.
	partSuffix = ".part"
)

// errCalledOff reports that the machine for which a disk was being fetched no longer waits for it.
var errCalledOff = errors.New("the attachment was called off")

// Place is an offset in a disk.
type Place struct {
	Disk   string `json:"disk"`
	Offset int64  `json:"offset"`
}

// Piece is some of a disk's data. It is empty if only holes are left.
type Piece struct {
	Offset int64  `json:"offset"`
	Data   []byte `json:"data"`
}

// Read returns the first data at or after a place in one of this host's disks.
func (k Keeper) Read(_ context.Context, at Place) (Piece, error) {
	file, err := open(k.path(at.Disk))
	if err != nil {
		return Piece{}, err
	}
	defer file.Close() //nolint:errcheck // it was only read
	start, err := file.Seek(at.Offset, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) {
		return Piece{}, nil
	} else if err != nil {
		return Piece{}, err
	}
	end, err := file.Seek(start, unix.SEEK_HOLE)
	if err != nil {
		return Piece{}, err
	}
	piece := Piece{start, make([]byte, min(end-start, maxPiece))}
	_, err = file.ReadAt(piece.Data, start)
	return piece, err
}

// acquire makes this the host of a disk that is new or on another host. Until the row
// says so, the other host's file is the disk, and an interrupted copy starts over.
func (k Keeper) acquire(ctx context.Context, d fleet.Disk) error {
	if err := os.MkdirAll(k.Dir, 0o700); err != nil {
		return err
	}
	path := k.path(d.ID)
	if d.Host == "" {
		// A file is there already if the database was put back to before the disk's first use.
		if err := writeFile(path, 0, func(io.WriterAt) error { return nil }); err != nil {
			return err
		}
	} else {
		err := writeFile(path+partSuffix, os.O_TRUNC, func(to io.WriterAt) error { return k.copy(ctx, d, to) })
		if err != nil {
			return errors.Join(fmt.Errorf("fetching its data from host %s: %w", d.Host, err), remove(path+partSuffix))
		}
		if err := os.Rename(path+partSuffix, path); err != nil {
			return err
		}
	}
	if err := fsync.Path(k.Dir); err != nil {
		return err
	}
	err := k.DB.Write(ctx, func(tx *store.Tx) error {
		if err := stillWanted(tx, d); err != nil {
			return err
		}
		return fleet.ReportDiskAcquired(tx, d, k.Host)
	})
	if info, missing := os.Stat(path); errors.Is(err, errCalledOff) && missing == nil && (d.Host != "" || info.Size() == 0) {
		return errors.Join(err, remove(path))
	}
	return err
}

// stillWanted also proves that no other machine has had the disk since it was seen:
// another host frees it only from a machine that is gone, and so cannot get it again.
func stillWanted(tx *store.Tx, seen fleet.Disk) error {
	d, err := fleet.GetDisk(tx, seen.ID)
	if errors.Is(err, store.ErrNotFound) || err == nil && (d.Host != seen.Host || d.MachineID != seen.MachineID || d.Detaching) {
		return errCalledOff
	}
	return err
}

func (k Keeper) copy(ctx context.Context, d fleet.Disk, to io.WriterAt) error {
	for at := (Place{Disk: d.ID}); ; {
		if err := k.DB.Read(ctx, func(tx *store.Tx) error { return stillWanted(tx, d) }); err != nil {
			return err
		}
		piece, err := k.ReadOn(ctx, d.Host, at)
		if err != nil || len(piece.Data) == 0 {
			return err
		}
		if _, err := to.WriteAt(piece.Data, piece.Offset); err != nil {
			return err
		}
		at.Offset = piece.Offset + int64(len(piece.Data))
	}
}

func writeFile(path string, flags int, fill func(io.WriterAt) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flags, 0o600)
	if err != nil {
		return err
	}
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
