// Package awsclient is a small signed client for AWS's query protocols: those of EC2, IAM, STS
// and Auto Scaling. It exists because the SDK's EC2 client takes minutes to compile.
package awsclient

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// The API version of each service.
const (
	AutoScalingVersion = "2011-01-01"
	EC2Version         = "2016-11-15"
	IAMVersion         = "2010-05-08"
)

const maxReply = 32 << 20

// Client calls one endpoint with one key. It never retries.
type Client struct {
	Endpoint    string // such as "http://127.0.0.1:4566"
	Region      string
	Credentials aws.Credentials
	HTTP        *http.Client // nil means http.DefaultClient
}

// Error is a refusal by the server.
type Error struct {
	Status  int
	Code    string
	Message string
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// Code returns the code of the refusal in err, or "" if it holds none.
func Code(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// Query calls an action and, unless out is nil, decodes the reply into it with encoding/xml.
// Paths in out start below the reply's root: "vpc>vpcId", or "GetRoleResult>Role>Arn".
func (c Client) Query(ctx context.Context, service, version, action string, params url.Values, out any) error {
	form := url.Values{"Action": {action}, "Version": {version}}
	maps.Copy(form, params)
	reply, err := c.post(ctx, service, form.Encode())
	if err == nil && out != nil {
		err = xml.Unmarshal(reply, out)
	}
	if err != nil {
		return fmt.Errorf("%s:%s: %w", service, action, err)
	}
	return nil
}

func (c Client) post(ctx context.Context, service, body string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(c.Endpoint, "/")+"/", strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded; charset=utf-8")
	sum := sha256.Sum256([]byte(body))
	if err := v4.NewSigner().SignHTTP(ctx, c.Credentials, req, hex.EncodeToString(sum[:]), service, c.Region, time.Now()); err != nil {
		return nil, err
	}
	resp, err := cmp.Or(c.HTTP, http.DefaultClient).Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close() //nolint:errcheck // the body is only read
	reply, err := io.ReadAll(io.LimitReader(resp.Body, maxReply+1))
	switch {
	case err != nil:
		return nil, err
	case len(reply) > maxReply:
		return nil, fmt.Errorf("the reply is longer than %d bytes", maxReply)
	case resp.StatusCode != http.StatusOK:
		return nil, refusal(resp.StatusCode, reply)
	}
	return reply, nil
}

func refusal(status int, reply []byte) error {
	type detail struct{ Code, Message string }
	var body struct {
		EC2   detail `xml:"Errors>Error"`
		Query detail `xml:"Error"`
	}
	err := xml.Unmarshal(reply, &body)
	if d := cmp.Or(body.EC2, body.Query); err == nil && d.Code != "" {
		return &Error{Status: status, Code: d.Code, Message: d.Message}
	}
	return fmt.Errorf("HTTP status %d with a body that is no AWS error: %.200q", status, bytes.TrimSpace(reply))
}
