// Package nodetoken is the credential plugin with which a new kubelet asks for its certificate.
// It does what `aws eks get-token` does on an EC2 instance.
package nodetoken

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/slipway-k8s/slipway/internal/aws/ekstoken"
	"github.com/slipway-k8s/slipway/internal/fleet"
)

// Path is where the server answers a machine's POST with Credentials.
const Path = "/machine/v1/credentials"

const (
	requestTimeout = 10 * time.Second
	maxAnswer      = 64 << 10
)

// Credentials is a session of the instance's role. A node outlives an upgrade of the server, so it only ever gains fields.
type Credentials struct {
	AccessKeyID     string `json:"accessKeyId"`
	SecretAccessKey string `json:"secretAccessKey"`
	SessionToken    string `json:"sessionToken"`

	RoleName   string    `json:"roleName"`
	Expiration time.Time `json:"expiration"`
}

var thisMachine = machine{fleet.ServerURL, fleet.ServerCAPath, fleet.CredentialPath}

// Fetch asks the server for a new session of the role of the instance that it runs on.
func Fetch(ctx context.Context) (Credentials, error) { return thisMachine.fetch(ctx) }

// Client returns a client that trusts the server of the machine that it runs on.
func Client() (*http.Client, error) { return thisMachine.client() }

// Run takes a Region and a cluster's name, and writes an ExecCredential.
func Run(ctx context.Context, args []string, stdout io.Writer) error {
	return thisMachine.run(ctx, args, stdout)
}

type machine struct{ serverURL, serverCAPath, credentialPath string }

func (m machine) run(ctx context.Context, args []string, stdout io.Writer) error {
	if len(args) != 2 {
		return errors.New("node-token takes a Region and a cluster's name")
	}
	region, cluster := args[0], args[1]
	session, err := m.fetch(ctx)
	if err != nil {
		return fmt.Errorf("getting the credentials of the instance's role: %w", err)
	}
	now := time.Now()
	keys := aws.Credentials{AccessKeyID: session.AccessKeyID, SecretAccessKey: session.SecretAccessKey, SessionToken: session.SessionToken}
	token, err := ekstoken.Make(ctx, keys, region, "https://sts."+region+".amazonaws.com", cluster, now)
	if err != nil {
		return err
	}
	_, err = stdout.Write(ekstoken.ExecCredential(token, now.Add(ekstoken.Lifetime-time.Minute)))
	return err
}

func (m machine) fetch(ctx context.Context) (session Credentials, err error) {
	client, err := m.client()
	if err != nil {
		return session, err
	}
	defer client.CloseIdleConnections()
	bearer, err := os.ReadFile(m.credentialPath)
	if err != nil {
		return session, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.serverURL+Path, nil)
	if err != nil {
		return session, err
	}
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(bearer)))
	response, err := client.Do(request)
	if err != nil {
		return session, err
	}
	defer response.Body.Close() //nolint:errcheck // read only
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return session, err
	}
	if response.StatusCode != http.StatusOK {
		return session, fmt.Errorf("the server answered %s: %s", response.Status, strings.TrimSpace(string(body)))
	}
	err = json.Unmarshal(body, &session)
	return session, err
}

func (m machine) client() (*http.Client, error) {
	pem, err := os.ReadFile(m.serverCAPath)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no certificate", m.serverCAPath)
	}
	return &http.Client{
		Timeout:   requestTimeout,
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}},
	}, nil
}
