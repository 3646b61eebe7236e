// Package ecrlogin is the kubelet's credential provider for ECR. It does what
// ecr-credential-provider does on an EC2 instance: it trades the instance's role for a registry password.
package ecrlogin

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/slipway-k8s/slipway/internal/aws/ecrname"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/worker/nodetoken"
)

// APIVersion is the version of the kubelet's protocol that Run speaks.
const APIVersion = "credentialprovider.kubelet.k8s.io/v1"

const maxMessage = 64 << 10

// Run takes the node's Region, and answers one CredentialProviderRequest.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout io.Writer) error {
	if len(args) != 1 {
		return errors.New("ecr-login takes a Region")
	}
	client, err := nodetoken.Client()
	if err != nil {
		return err
	}
	defer client.CloseIdleConnections()
	return provider{region: args[0], serverURL: fleet.ServerURL, client: client, session: nodetoken.Fetch}.answer(ctx, stdin, stdout)
}

type provider struct {
	region, serverURL string
	client            *http.Client
	session           func(context.Context) (nodetoken.Credentials, error)
}

type login struct {
	Username string `json:"username"`
	Password string `json:"password"`
}

type response struct {
	APIVersion   string           `json:"apiVersion"`
	Kind         string           `json:"kind"`
	CacheKeyType string           `json:"cacheKeyType"`
	Auth         map[string]login `json:"auth"`
}

func (p provider) answer(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	var request struct {
		Image string `json:"image"`
	}
	if err := json.NewDecoder(io.LimitReader(stdin, maxMessage)).Decode(&request); err != nil {
		return fmt.Errorf("reading the kubelet's request: %w", err)
	}
	l, err := p.logIn(ctx, p.regionOf(request.Image))
	if err != nil {
		// The kubelet would only log a failure, and the pod's owner would see "no basic auth credentials".
		l = login{ecrname.RefusedUser, err.Error()}
	}
	host, _, _ := strings.Cut(request.Image, "/")
	return json.NewEncoder(stdout).Encode(response{APIVersion, "CredentialProviderResponse", "Image", map[string]login{host: l}})
}

// regionOf finds the registry's name at the start of the image's, or after the server's address.
func (p provider) regionOf(image string) string {
	_, path, _ := strings.Cut(image, "/")
	for _, name := range []string{image, path} {
		if registry, _, found := ecrname.Cut(name); found {
			return registry.Region
		}
	}
	return p.region
}

func (p provider) logIn(ctx context.Context, region string) (login, error) {
	request, err := p.signedRequest(ctx, region)
	if err != nil {
		return login{}, err
	}
	resp, err := p.client.Do(request)
	if err != nil {
		return login{}, err
	}
	defer resp.Body.Close() //nolint:errcheck // read only
	var reply struct {
		Message           string
		AuthorizationData []struct{ AuthorizationToken string }
	}
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxMessage)).Decode(&reply); err != nil {
		return login{}, fmt.Errorf("the server answered %s: %w", resp.Status, err)
	}
	if len(reply.AuthorizationData) == 0 {
		return login{}, errors.New(reply.Message)
	}
	pair, err := base64.StdEncoding.DecodeString(reply.AuthorizationData[0].AuthorizationToken)
	user, password, _ := strings.Cut(string(pair), ":")
	return login{user, password}, err
}

func (p provider) signedRequest(ctx context.Context, region string) (*http.Request, error) {
	session, err := p.session(ctx)
	if err != nil {
		return nil, fmt.Errorf("getting the credentials of the instance's role: %w", err)
	}
	const body = "{}"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.serverURL+"/", strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-amz-json-1.1")
	request.Header.Set("X-Amz-Target", "AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken")
	keys := aws.Credentials{AccessKeyID: session.AccessKeyID, SecretAccessKey: session.SecretAccessKey, SessionToken: session.SessionToken}
	sum := sha256.Sum256([]byte(body))
	return request, v4.NewSigner().SignHTTP(ctx, keys, request, hex.EncodeToString(sum[:]), "ecr", region, time.Now())
}
