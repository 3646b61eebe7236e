// Package imds is an EC2 worker's instance metadata service.
package imds

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/worker/nodetoken"
)

// ConfigPath holds the worker's Instance.
const ConfigPath = "/etc/slipway/instance.json"

// address exists only inside each worker.
var address = netip.MustParseAddrPort("169.254.169.254:80")

// Instance is what the service tells. A node outlives an upgrade of the server, so it only ever gains fields.
type Instance struct {
	ID           string     `json:"id"`
	Type         string     `json:"type"`
	Architecture string     `json:"architecture"`
	ImageID      string     `json:"imageId"`
	Spot         bool       `json:"spot"`
	Launched     time.Time  `json:"launched"`
	Account      string     `json:"account"`
	Region       string     `json:"region"`
	Zone         string     `json:"zone"`
	Hostname     string     `json:"hostname"`
	Address      netip.Addr `json:"address"`
	MAC          string     `json:"mac"`
	InterfaceID  string     `json:"interfaceId"`
	SubnetID     string     `json:"subnetId"`
	VPCID        string     `json:"vpcId"`
	ProfileARN   string     `json:"profileArn"`
	ProfileID    string     `json:"profileId"`
	UserData     []byte     `json:"userData"`

	Disabled       bool `json:"disabled"`
	TokensOptional bool `json:"tokensOptional"`
	HopLimit       int  `json:"hopLimit"`
}

// File is how a worker's spec hands the instance to the service.
func (i Instance) File() (fleet.File, error) {
	content, err := json.Marshal(i)
	return fleet.File{Path: ConfigPath, Mode: 0o600, Content: content}, err
}

// Run serves the worker that it runs on, until ctx ends.
func Run(ctx context.Context) error {
	content, err := os.ReadFile(ConfigPath)
	if err != nil {
		return err
	}
	var instance Instance
	if err := json.Unmarshal(content, &instance); err != nil {
		return fmt.Errorf("reading %s: %w", ConfigPath, err)
	}
	listener, err := listenNextDoor(instance.Address)
	if err != nil {
		return fmt.Errorf("listening on %s: %w", address, err)
	}
	return serve(ctx, listener, newService(instance, nodetoken.Fetch))
}

func serve(ctx context.Context, listener net.Listener, s *service) error {
	server := &http.Server{
		Handler: s, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 16 << 10,
		ConnContext: func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}
