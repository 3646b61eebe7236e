package network

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/slipway-k8s/slipway/internal/host/component"
)

// Filter gives the router rules from package ruleset. It keeps its old ones if that fails.
func (r *Router) Filter(ctx context.Context, rules string) error {
	nft, err := component.NFT.Find()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, nft, "-f", "-")
	cmd.Stdin = strings.NewReader(rules)
	return inside(r.namespace, func() error {
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("loading a VPC's rules with nft: %w: %.1000s", err, bytes.TrimSpace(output))
		}
		return nil
	})
}
