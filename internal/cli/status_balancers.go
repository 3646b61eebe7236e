package cli

import (
	"fmt"

	"github.com/slipway-k8s/slipway/internal/operator"
)

func (a *app) printBalancers(balancers []operator.LoadBalancer) error {
	for _, b := range balancers {
		if err := a.printf("\nLoad balancer %s is %s, in %s\n", b.Name, either(b.Internal, "internal", "internet-facing"), b.VPC); err != nil {
			return err
		}
		rows := [][]string{{"", "name", b.DNSName}}
		for _, l := range b.Listeners {
			text := fmt.Sprintf("%d of %s healthy", l.Healthy, count(l.Targets, "target"))
			if l.Address != "" {
				text = l.Address + ", " + text
			}
			if l.NameProblem != "" {
				text += "; not at the name: " + l.NameProblem
			}
			rows = append(rows, []string{"", fmt.Sprintf("port %d", l.Port), text})
		}
		if err := a.printTable(rows); err != nil {
			return err
		}
	}
	return nil
}
