// Package ekstoken makes and checks the bearer tokens that EKS clusters accept:
// presigned STS GetCallerIdentity URLs that also sign the cluster's name.
//
// A token is a credential. Nothing here fetches its URL or repeats it in an error.
package ekstoken

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// Lifetime is how long a token lasts from its signing, whatever X-Amz-Expires says.
const Lifetime = 15 * time.Minute

const (
	prefix        = "k8s-aws-v1."
	clusterHeader = "x-k8s-aws-id"
	action        = "GetCallerIdentity"
	apiVersion    = "2011-06-15"
)

// Make signs a token for the cluster, as `aws eks get-token` does. stsEndpoint
// is a URL such as https://sts.us-east-1.amazonaws.com, and is not contacted.
func Make(ctx context.Context, creds aws.Credentials, region, stsEndpoint, cluster string, now time.Time) (string, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, stsEndpoint, nil)
	if err != nil {
		return "", fmt.Errorf("reading the STS endpoint: %w", err)
	}
	if r.URL.Host == "" || (r.URL.Scheme != "http" && r.URL.Scheme != "https") || (r.URL.Path != "" && r.URL.Path != "/") {
		return "", fmt.Errorf("the STS endpoint %q is not of the form http(s)://host[:port]", stsEndpoint)
	}
	r.URL.Path = "/"
	r.URL.RawQuery = "Action=" + action + "&Version=" + apiVersion + "&X-Amz-Expires=60"
	r.Header.Set(clusterHeader, cluster)
	emptyBody := sha256.Sum256(nil)
	signed, _, err := v4.NewSigner().PresignHTTP(ctx, creds, r, hex.EncodeToString(emptyBody[:]), "sts", region, now)
	if err != nil {
		return "", fmt.Errorf("signing the token: %w", err)
	}
	return prefix + base64.RawURLEncoding.EncodeToString([]byte(signed)), nil
}

// ExecCredential returns the JSON that kubectl expects from a credential plugin.
func ExecCredential(token string, expires time.Time) []byte {
	type status struct {
		ExpirationTimestamp string `json:"expirationTimestamp"`
		Token               string `json:"token"`
	}
	out, _ := json.Marshal(struct { // cannot fail for strings
		Kind       string   `json:"kind"`
		APIVersion string   `json:"apiVersion"`
		Spec       struct{} `json:"spec"`
		Status     status   `json:"status"`
	}{
		Kind:       "ExecCredential",
		APIVersion: "client.authentication.k8s.io/v1beta1",
		Status:     status{ExpirationTimestamp: expires.UTC().Format(time.RFC3339), Token: token},
	})
	return out
}
