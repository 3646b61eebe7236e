package guest

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"os"
	"time"
)

var probeClient = &http.Client{
	Timeout:       2 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Transport: &http.Transport{
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	},
}

// awaitPrerequisites reports whether the program may start; if not, ctx has ended.
func awaitPrerequisites(ctx context.Context, p Program) bool {
	defer probeClient.CloseIdleConnections()
	began := time.Now()
	for !exists(p.WaitForPath) || !answers(ctx, p.WaitForURL) {
		if !sleep(ctx, pollInterval(time.Since(began))) {
			return false
		}
	}
	return ctx.Err() == nil
}

// pollInterval adds about a hundredth to a wait, so that a quick start stays quick and a stuck one is cheap.
func pollInterval(waited time.Duration) time.Duration {
	return min(max(waited/100, 3*time.Millisecond), 500*time.Millisecond)
}

func exists(path string) bool {
	if path == "" {
		return true
	}
	_, err := os.Stat(path)
	return err == nil
}

func answers(ctx context.Context, url string) bool {
	if url == "" {
		return true
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	resp, err := probeClient.Do(req)
	if err != nil {
		return false
	}
	// Reading the answer lets the next probe skip the TLS handshake.
	_, _ = io.Copy(io.Discard, resp.Body)
	_ = resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
