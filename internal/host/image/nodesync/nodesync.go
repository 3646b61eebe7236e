// Package nodesync runs in each worker and keeps the loaded images in its containerd,
// so that a pod can use them without a pull.
package nodesync

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

// ReadyPath appears once the node has tried every image that was loaded before it started.
const ReadyPath = "/run/slipway/images-ready"

const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = 2 * time.Second
)

// Run follows the server's list until ctx ends, and waits out a server that is away.
// It also fetches the named system images.
func Run(ctx context.Context, system []string) error {
	return Node{
		System:         system,
		ServerURL:      fleet.ServerURL,
		ServerCAPath:   fleet.ServerCAPath,
		CredentialPath: fleet.CredentialPath,
		ReadyPath:      ReadyPath,
		Ctr:            pinned.BinDir + "/ctr",
		Socket:         "/run/containerd/containerd.sock",
		HostsDir:       "/etc/containerd/certs.d",
	}.Run(ctx)
}

// Node says where things are on a worker.
type Node struct {
	ServerURL, ServerCAPath, CredentialPath string
	ReadyPath                               string
	Ctr, Socket, HostsDir                   string
	System                                  []string // images that its first pods will want, in that order; the first has the layers that the others share
}

// Run is the package's Run for a worker with this layout. It returns nil once ctx has ended.
func (n Node) Run(ctx context.Context) error {
	client, err := n.httpClient()
	if err != nil {
		return err
	}
	defer client.CloseIdleConnections()
	images := containerd{Node: n, present: map[string]string{}}
	var fetching sync.WaitGroup
	defer fetching.Wait()
	fetching.Go(func() { images.prefetch(ctx) })
	var report Report
	for retry := firstRetry; ctx.Err() == nil; {
		list, err := n.poll(ctx, client, report)
		if err != nil {
			if retry < lastRetry && ctx.Err() == nil {
				slog.Warn("the server is away; trying again", "error", err)
			}
			sleep(ctx, retry)
			retry = min(2*retry, lastRetry)
			continue
		}
		retry = firstRetry
		if list.Version == report.Version && report.Failure == "" {
			continue
		}
		report = Report{Version: list.Version}
		if err := images.match(ctx, list.Images); ctx.Err() != nil {
			break
		} else if err != nil {
			// One bad image must not keep the node out of its cluster.
			slog.Error("some images are missing", "error", err)
			report.Failure = strings.ReplaceAll(err.Error(), "\n", "; ")
		}
		if err := n.markReady(); err != nil {
			return err
		}
	}
	return nil
}

func (n Node) httpClient() (*http.Client, error) {
	pem, err := os.ReadFile(n.ServerCAPath)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no certificate", n.ServerCAPath)
	}
	return &http.Client{
		Timeout:   Hold + 10*time.Second,
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}},
	}, nil
}

func (n Node) poll(ctx context.Context, client *http.Client, report Report) (list List, err error) {
	token, err := os.ReadFile(n.CredentialPath)
	if err != nil {
		return list, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, n.ServerURL+Path+"?"+report.query(), nil)
	if err != nil {
		return list, err
	}
	req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	resp, err := client.Do(req)
	if err != nil {
		return list, err
	}
	defer resp.Body.Close() //nolint:errcheck // read only
	if resp.StatusCode != http.StatusOK {
		return list, fmt.Errorf("%s answered %s", Path, resp.Status)
	}
	err = json.NewDecoder(resp.Body).Decode(&list)
	return list, err
}

func (n Node) markReady() error {
	if err := os.MkdirAll(filepath.Dir(n.ReadyPath), 0o755); err != nil {
		return err
	}
	return os.WriteFile(n.ReadyPath, nil, 0o644)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
