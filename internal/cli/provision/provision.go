// Package provision makes a cluster and all that it stands on through AWS's public API, as any
// client could. Each step first looks for what an earlier run left, so it is safe to repeat.
package provision

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
	"github.com/slipway-k8s/slipway/internal/operator"
)

// Region is where the command line makes its clusters.
const Region = "us-east-1"

const (
	// ownerTag holds the name of the cluster that a network was made for.
	ownerTag     = "slipway:cluster"
	pollInterval = 40 * time.Millisecond
)

// Stack is one cluster's resources.
type Stack struct {
	name    string
	account string
	query   awsclient.Client
	eks     *eks.Client
}

// New acts as the profile's root user, on the cluster called name. It reads no AWS configuration.
func New(p operator.Profile, name string) (*Stack, error) {
	client, err := p.HTTPClient()
	if err != nil {
		return nil, err
	}
	keys := credentials.NewStaticCredentialsProvider(p.AccessKeyID, p.SecretAccessKey, "")
	return &Stack{
		name:    name,
		account: p.Account,
		query:   awsclient.Client{Endpoint: p.TLSEndpoint, Region: Region, Credentials: keys.Value, HTTP: client},
		eks:     eks.New(eks.Options{BaseEndpoint: aws.String(p.TLSEndpoint), Region: Region, Credentials: keys, HTTPClient: client}),
	}, nil
}

// poll has no deadline of its own: the server has one for each operation, and then reports a failure.
func poll(ctx context.Context, check func() (done bool, err error)) error {
	for {
		if done, err := check(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
}

// tolerate drops the refusal that says that the work was done before.
func tolerate(code string, err error) error {
	if awsclient.Code(err) == code {
		return nil
	}
	return err
}
