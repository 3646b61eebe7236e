package machine

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/slipway-k8s/slipway/internal/host/machine/guest"
)

// AwaitURL is the command `slipway internal await-url URL`, with which a machine's PID 1 waits until a URL answers 200.
func AwaitURL(ctx context.Context, args []string) error {
	if len(args) != 1 {
		return errors.New(guest.AwaitURLCommand + " takes one URL")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, args[0], nil)
	if err != nil {
		return err
	}
	client := &http.Client{
		Timeout:       2 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
	}
	if !guest.Poll(ctx, func() bool { return answers(client, request) }) {
		return ctx.Err()
	}
	return nil
}

func answers(client *http.Client, request *http.Request) bool {
	response, err := client.Do(request)
	if err != nil {
		return false
	}
	// Reading the answer lets the next probe skip the TLS handshake.
	_, _ = io.Copy(io.Discard, response.Body)
	_ = response.Body.Close()
	return response.StatusCode == http.StatusOK
}
