package cli

import (
	"context"
	"net/netip"
	"strings"

	"github.com/spf13/pflag"

	"github.com/slipway-k8s/slipway/internal/operator"
)

// flowFlags describe a connection for `slipway why`.
type flowFlags struct {
	from, to string
	flow     operator.Flow
}

func (f *flowFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.from, "from", "", "explain a connection from this address of a node or pod")
	flags.StringVar(&f.to, "to", "", "the address that the connection goes to")
	flags.Uint16Var(&f.flow.Port, "port", 0, "the port that it goes to")
	flags.StringVar(&f.flow.Protocol, "protocol", "tcp", "tcp, udp or icmp")
	flags.StringVar(&f.flow.VPC, "vpc", "", "the VPC's id or a cluster in it, if several VPCs have the address")
}

func (f *flowFlags) given() bool { return f.from+f.to+f.flow.VPC != "" || f.flow.Port != 0 }

func parseIPv4(flag, text string) (netip.Addr, error) {
	address, err := netip.ParseAddr(text)
	if err != nil || !address.Is4() {
		return address, usagef("explaining a connection needs an IPv4 address in %s, not %q", flag, text)
	}
	return address, nil
}

func (a *app) whyFlow(ctx context.Context, client *operator.Client, f flowFlags, args []string, asJSON bool) (err error) {
	if len(args) > 0 {
		return usagef("give either a request's id or a connection's --from and --to, not both")
	}
	if f.flow.From, err = parseIPv4("--from", f.from); err != nil {
		return err
	}
	if f.flow.To, err = parseIPv4("--to", f.to); err != nil {
		return err
	}
	trace, err := client.Trace(ctx, f.flow)
	if err != nil {
		return err
	}
	if asJSON {
		return a.printJSON(trace)
	}
	var text strings.Builder
	for _, step := range trace.Passed {
		text.WriteString("Passed:  " + step + "\n")
	}
	if !trace.Allowed {
		text.WriteString("Blocked: " + trace.Cause + "\nFix:     " + trace.Fix + "\n")
	}
	return a.printf("The connection from %s to %s is %s in %s.\n\n%s", f.from, f.to, either(trace.Allowed, "allowed", "blocked"), trace.VPC, text.String())
}
