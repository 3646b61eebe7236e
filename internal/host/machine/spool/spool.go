// Package spool reads a rotating log from a position, so that a reader which stores
// the position sees each line once, however the files are renamed meanwhile.
package spool

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

const (
	// A file is known by how it begins, as its name changes and its inode's number is reused.
	// Every line that matters starts with a time or a random id.
	headLength = 256
	// maxLine is the length at which a line is cut in two.
	maxLine = 16 << 20
)

// Read returns the lines that follow a position in the log DIR/NAME.log. Its older files are
// NAME.log.1, as PID 1 rotates it, or NAME-TIME.log, as the API server does.
func Read(root *os.Root, dir, name string, from fleet.LogPosition, limit int64) (chunk fleet.LogChunk, err error) {
	files, err := open(root, dir, name)
	defer func() {
		for _, f := range files {
			_ = f.Close() // only read
		}
	}()
	chunk.Next = from
	if err != nil || len(files) == 0 {
		return chunk, err
	}
	i, offset := find(files, from)
	if i < 0 {
		i, offset, chunk.Lost = 0, 0, from != ""
	}
	for ; i < len(files); i, offset = i+1, 0 {
		f, finished := files[i], i < len(files)-1
		if chunk.Lines, err = f.lines(offset, limit, finished); err != nil {
			return chunk, err
		}
		if end := offset + int64(len(chunk.Lines)); end > offset {
			chunk.Next, chunk.More = f.position(end), finished || f.size-offset > limit && end < f.size
			return chunk, nil
		}
	}
	return fleet.LogChunk{Next: from}, nil
}

type file struct {
	*os.File
	info fs.FileInfo
	size int64
	head []byte
}

// open returns the log's files, oldest first. It opens the current one before it looks for the others,
// so a rotation in between shows that file twice, and never hides one.
func open(root *os.Root, dir, name string) (files []file, err error) {
	current, err := openFile(root, path.Join(dir, name+".log"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	files, err = openOlder(root, dir, name)
	if current.File == nil {
		return files, err
	}
	if slices.ContainsFunc(files, func(f file) bool { return os.SameFile(f.info, current.info) }) {
		return files, errors.Join(err, current.Close())
	}
	return append(files, current), err
}

func openOlder(root *os.Root, dir, name string) (files []file, err error) {
	entries, err := fs.ReadDir(root.FS(), dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if dated, _ := path.Match(name+"-[0-9]*.log", entry.Name()); !dated && entry.Name() != name+".log.1" {
			continue
		}
		f, err := openFile(root, path.Join(dir, entry.Name()))
		if err == nil {
			files = append(files, f)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return files, err
		}
	}
	return files, err
}

func openFile(root *os.Root, name string) (file, error) {
	// Opening a pipe would otherwise wait for a writer.
	f, err := root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return file{}, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a plain file", name)
	}
	var head []byte // read after the size, so that it covers any position within that
	if err == nil {
		head, err = io.ReadAll(io.NewSectionReader(f, 0, headLength))
	}
	if err != nil {
		return file{}, errors.Join(err, f.Close())
	}
	return file{File: f, info: info, size: info.Size(), head: head}, nil
}

func (f file) position(offset int64) fleet.LogPosition {
	sum := sha256.Sum256(f.head[:min(offset, int64(len(f.head)))])
	return fleet.LogPosition(fmt.Sprintf("%x:%d", sum[:12], offset))
}

// find returns the index of the position's file, or -1.
func find(files []file, p fleet.LogPosition) (index int, offset int64) {
	_, digits, _ := strings.Cut(string(p), ":")
	offset, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || offset <= 0 {
		return -1, 0
	}
	return slices.IndexFunc(files, func(f file) bool { return f.position(offset) == p }), offset
}

// lines returns whole lines of up to limit bytes, or one longer line. Only a finished file's last line may lack its end.
func (f file) lines(offset, limit int64, finished bool) ([]byte, error) {
	for left := f.size - offset; left > 0; limit *= 4 {
		data := make([]byte, min(limit, left, maxLine))
		if _, err := f.ReadAt(data, offset); err != nil {
			return nil, err
		}
		if end := bytes.LastIndexByte(data, '\n'); end >= 0 {
			return data[:end+1], nil
		}
		if all := int64(len(data)) == left; len(data) == maxLine || all && finished {
			return data, nil
		} else if all {
			break
		}
	}
	return nil, nil
}
