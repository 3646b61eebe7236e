package component

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

const (
	maxChecksumsSize = 1 << 20
	maxDownloadSize  = 1 << 30
	stallTimeout     = 45 * time.Second
	reportEvery      = 1 << 20 // bytes
)

// download is one file that a component's makers publish.
type download struct {
	url       string
	checksums string
	program   string // what the file is; empty for a gzipped tar of programs
}

func (a attempt) fromRelease(ctx context.Context) error {
	if len(a.origin.downloads) == 0 {
		return unavailableError("its makers publish no binary")
	}
	a.report(Event{Phase: Started})
	for _, d := range a.origin.downloads {
		file, err := a.fetchChecked(ctx, d)
		if err != nil {
			return err
		}
		if d.program != "" {
			err = adopt(a.scratch, filepath.Base(file), filepath.Join(a.out, pinned.BinDir, d.program))
		} else {
			err = extract(file, a.origin.programs, filepath.Join(a.out, pinned.BinDir))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", d.url, err)
		}
	}
	return nil
}

// fetchChecked returns the downloaded file's path once its checksum has matched.
func (a attempt) fetchChecked(ctx context.Context, d download) (string, error) {
	var list bytes.Buffer
	if err := a.get(ctx, d.checksums, maxChecksumsSize, &list, func(_, _ int64) {}); err != nil {
		return "", err
	}
	name := path.Base(d.url)
	want, ok := findChecksum(list.String(), name)
	if !ok {
		return "", fmt.Errorf("%s has no SHA-256 checksum for %s", d.checksums, name)
	}
	f, err := os.Create(filepath.Join(a.scratch, name))
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	err = a.get(ctx, d.url, maxDownloadSize, io.MultiWriter(f, hash), func(done, total int64) {
		a.report(Event{Phase: Downloading, Done: done, Total: total})
	})
	if err := errors.Join(err, f.Close()); err != nil {
		return "", err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != want {
		return "", fmt.Errorf("%s has the checksum %s, but its makers publish %s", d.url, got, want)
	}
	return f.Name(), nil
}

// get has no overall deadline, as a slow link is no fault. It gives up on a silent one.
func (a attempt) get(ctx context.Context, url string, limit int64, w io.Writer, progress func(done, total int64)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("nothing arrived for %s", stallTimeout)) })
	defer watchdog.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := a.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close() //nolint:errcheck // read only
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, resp.Status)
	}
	body := watchedReader{resp.Body, watchdog}
	for done := int64(0); done <= limit && resp.ContentLength <= limit; {
		n, err := io.CopyN(w, body, reportEvery)
		done += n
		progress(done, max(resp.ContentLength, 0))
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading %s: %w", url, err)
		}
	}
	return fmt.Errorf("%s is larger than %d bytes", url, limit)
}

// watchedReader winds up a watchdog at each read.
type watchedReader struct {
	r        io.Reader
	watchdog *time.Timer
}

func (w watchedReader) Read(p []byte) (int, error) {
	w.watchdog.Reset(stallTimeout)
	return w.r.Read(p)
}

var checksumLine = regexp.MustCompile(`^([0-9a-fA-F]{64})(?:\s+\*?(\S+))?$`)

// findChecksum reads a bare digest or the output of sha256sum, which may be wrapped in a signature.
func findChecksum(list, file string) (string, bool) {
	for line := range strings.Lines(strings.TrimPrefix(list, "\uFEFF")) {
		m := checksumLine.FindStringSubmatch(strings.TrimSpace(line))
		if m != nil && (m[2] == "" || path.Base(m[2]) == file) {
			return strings.ToLower(m[1]), true
		}
	}
	return "", false
}

// extract takes the programs from wherever they are in a gzipped tar.
func extract(archive string, programs []string, dir string) error {
	f, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // read only
	unzipped, err := gzip.NewReader(f)
	if err != nil {
		return err
	}
	entries := tar.NewReader(unzipped)
	for missing := slices.Clone(programs); len(missing) > 0; {
		h, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("the archive lacks %s", strings.Join(missing, ", "))
		} else if err != nil {
			return err
		}
		if i := slices.Index(missing, path.Base(h.Name)); i >= 0 && h.Typeflag == tar.TypeReg {
			if err := writeFile(filepath.Join(dir, missing[i]), 0o755, entries); err != nil {
				return err
			}
			missing = slices.Delete(missing, i, i+1)
		}
	}
	return nil
}
