// Package operator is the API through which the command line inspects and steers a server.
// It is no part of AWS: no access key opens it, only a token that the operator alone holds.
package operator

import (
	"context"
	"fmt"
	"io"
	"time"
)

// Prefix is where the API lives on the server's port.
const Prefix = "/_slipway/v1/"

// Backend is the server's side of the API. A method returns a Refusal for the user's mistake;
// any other error is reported as the server's failure.
type Backend interface {
	AccountRegistry
	Networks
	NodeImageRegistry
	FargatePatcher
	HostRegistry
	SnapshotKeeper
	ConsoleDoor

	// Status describes the clusters of every account and Region.
	Status(ctx context.Context) (Status, error)

	// Machines lists every control-plane member and worker.
	Machines(ctx context.Context) ([]Machine, error)

	// MachineLogs returns the latest output of one program, or of each if program is empty.
	MachineLogs(ctx context.Context, id, program string) ([]ProgramLog, error)

	// ActOnMachine returns once the action has happened or, for Terminate and Interrupt, is stored.
	// The action is one of the constants.
	ActOnMachine(ctx context.Context, id string, action Action) error

	// AdvanceClock moves the service clock forward and returns the new time.
	AdvanceClock(ctx context.Context, by time.Duration) (time.Time, error)

	// LoadImages stores an archive's images, and returns once the running nodes have them.
	LoadImages(ctx context.Context, archive io.Reader) ([]Image, error)

	// Images lists the loaded images, and then those in the pull-through cache.
	Images(ctx context.Context) ([]StoredImage, error)

	// PruneImages removes the cached images that no node has pulled in that long.
	PruneImages(ctx context.Context, unusedFor time.Duration) (Pruned, error)

	// Quotas lists every quota by name.
	Quotas(ctx context.Context) ([]Quota, error)

	// SetQuota changes an adjustable quota for every account.
	SetQuota(ctx context.Context, name string, value int) error

	// CreateAccount makes an account and returns its root key.
	CreateAccount(ctx context.Context, id string) (Keys, error)

	// Why explains the denial of a request, or the latest denial if requestID is empty.
	Why(ctx context.Context, requestID string) (Denial, error)
}

// Refusal is an error that is the user's mistake. Its text is shown as it is.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Refusef formats a Refusal.
func Refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Profile is all that a client needs to reach one server. It holds secrets.
type Profile struct {
	Endpoint        string `json:"endpoint"`      // such as http://127.0.0.1:4566
	TLSEndpoint     string `json:"tlsEndpoint"`   // the same port, with https
	CACertificate   string `json:"caCertificate"` // PEM
	Token           string `json:"token"`         // opens the operator's API
	Account         string `json:"account"`
	AccessKeyID     string `json:"accessKeyId"`
	SecretAccessKey string `json:"secretAccessKey"`
}
