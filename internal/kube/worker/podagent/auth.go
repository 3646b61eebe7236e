package podagent

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

const maxReply = 64 << 10

// authClient calls the one operation of EKS Auth. The SDK's client would be linked into every machine's PID 1.
type authClient struct {
	endpoint, region, cluster string
	http                      *http.Client
	node                      *aws.CredentialsCache
}

// refusal is an error of EKS Auth, in the form in which a pod gets it.
type refusal struct {
	status  int
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (r *refusal) Error() string { return r.Code + ": " + r.Message }

func (c authClient) exchange(ctx context.Context, token string) (containerCredentials, error) {
	if token == "" {
		return containerCredentials{}, &refusal{http.StatusBadRequest, "InvalidRequestException", "Service account token cannot be empty"}
	}
	issued, err := c.call(ctx, token)
	// The node's session can end early, when the server's clock is advanced.
	if r, ok := errors.AsType[*refusal](err); ok && r.status == http.StatusForbidden && r.Code != "AccessDeniedException" {
		c.node.Invalidate()
		return c.call(ctx, token)
	}
	return issued, err
}

func (c authClient) call(ctx context.Context, token string) (containerCredentials, error) {
	request, err := c.request(ctx, token)
	if err != nil {
		return containerCredentials{}, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return containerCredentials{}, err
	}
	defer response.Body.Close() //nolint:errcheck // it is only read
	var reply struct {
		Message         string
		AssumedRoleUser struct{ ARN string }
		Credentials     struct {
			AccessKeyID, SecretAccessKey, SessionToken string
			Expiration                                 float64
		}
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxReply)).Decode(&reply); err != nil {
		return containerCredentials{}, fmt.Errorf("reading EKS Auth's reply, of status %d: %w", response.StatusCode, err)
	}
	if response.StatusCode != http.StatusOK {
		code, _, _ := strings.Cut(response.Header.Get("X-Amzn-Errortype"), ":")
		return containerCredentials{}, &refusal{response.StatusCode, code, fmt.Sprintf("%s (request id %s)", reply.Message, response.Header.Get("X-Amzn-Requestid"))}
	}
	user, err := arn.Parse(reply.AssumedRoleUser.ARN)
	keys := reply.Credentials
	return containerCredentials{keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, user.AccountID, time.Unix(int64(keys.Expiration), 0).UTC()}, err
}

func (c authClient) request(ctx context.Context, token string) (*http.Request, error) {
	keys, err := c.node.Retrieve(ctx)
	if err != nil {
		return nil, fmt.Errorf("the node has no role to call EKS Auth with: %w", err)
	}
	body, err := json.Marshal(map[string]string{"token": token})
	if err != nil {
		return nil, err
	}
	target := c.endpoint + "/clusters/" + url.PathEscape(c.cluster) + "/assume-role-for-pod-identity"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	sum := sha256.Sum256(body)
	return request, v4.NewSigner().SignHTTP(ctx, keys, request, hex.EncodeToString(sum[:]), "eks-auth", c.region, time.Now())
}
