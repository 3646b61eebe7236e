// Package podagent is the Pod Identity agent. On each node, it exchanges pods' tokens for their
// roles' credentials by calling EKS Auth with the node's own role.
package podagent

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/vishvananda/netlink"
)

const (
	host            = "169.254.170.23"
	credentialsPath = "/v1/credentials"
	// URL is where a pod finds its node's agent.
	URL = "http://" + host + credentialsPath

	exchangeTimeout = 10 * time.Second
)

// Run takes a Region and a cluster's name, and serves until ctx ends. It runs in a pod on
// the node's network, and finds the server as any container's SDK does.
func Run(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("pod-identity-agent takes a Region and a cluster's name")
	}
	client, err := clientTrusting(os.Getenv("AWS_CA_BUNDLE"))
	if err != nil {
		return fmt.Errorf("reading AWS_CA_BUNDLE: %w", err)
	}
	listener, err := listen()
	if err != nil {
		return fmt.Errorf("listening on %s: %w", host, err)
	}
	auth := authClient{endpoint: os.Getenv("AWS_ENDPOINT_URL"), region: args[0], cluster: args[1], http: client, node: aws.NewCredentialsCache(ec2rolecreds.New())}
	server := &http.Server{Handler: auth.handler(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 32 << 10}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

func clientTrusting(bundle string) (*http.Client, error) {
	pem, err := os.ReadFile(bundle)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no certificate", bundle)
	}
	return &http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, ForceAttemptHTTP2: true,
		// A killed server's connections may end without a reset, so only a ping finds them dead.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 3 * time.Second},
	}}, nil
}

// listen puts the address on the loopback, since not every kernel has dummy devices. It stays there
// when the agent goes, so pods are refused at once and their tokens never leave the node.
func listen() (net.Listener, error) {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return nil, err
	}
	// With the host's scope, it is never the source of the node's other traffic.
	if err := netlink.AddrReplace(loopback, &netlink.Addr{IPNet: netlink.NewIPNet(net.ParseIP(host)), Scope: int(netlink.SCOPE_HOST)}); err != nil {
		return nil, err
	}
	return net.Listen("tcp4", host+":80")
}

// containerCredentials is what the SDKs' container provider reads.
type containerCredentials struct {
	AccessKeyID     string `json:"AccessKeyId"`
	SecretAccessKey string
	Token           string
	AccountID       string `json:"AccountId"`
	Expiration      time.Time
}

func (c authClient) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+credentialsPath, c.serveCredentials)
	mux.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	return mux
}

// serveCredentials keeps nothing, so a change to an association or a trust policy holds on the next request.
func (c authClient) serveCredentials(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), exchangeTimeout)
	defer cancel()
	issued, err := c.exchange(ctx, r.Header.Get("Authorization"))
	w.Header().Set("Content-Type", "application/json")
	if err == nil {
		_ = json.NewEncoder(w).Encode(issued) // it fails only if the pod has hung up
		return
	}
	failure, ok := errors.AsType[*refusal](err)
	if !ok {
		failure = &refusal{status: http.StatusInternalServerError, Code: "InternalServerException", Message: err.Error()}
	}
	slog.Warn("no credentials for a pod", "pod", r.RemoteAddr, "error", err)
	w.WriteHeader(failure.status)
	_ = json.NewEncoder(w).Encode(failure)
}
