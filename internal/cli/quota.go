package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/operator"
)

func (a *app) quotaCommand() *cobra.Command {
	return group("quota", "Show or change AWS's quotas", a.quotaListCommand(), &cobra.Command{
		Use:     "set NAME VALUE",
		Short:   "Change an adjustable quota for every account",
		Example: "  slipway quota set ec2.vpcs 20",
		Args:    arguments(2, 2),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, args []string) error {
			value, err := strconv.ParseUint(args[1], 10, 31)
			if err != nil {
				return usagef("a quota is a whole number from 0 to 2147483647, and %q is not", args[1])
			}
			if err := client.SetQuota(ctx, args[0], int(value)); err != nil {
				return err
			}
			return a.printf("The quota %s is now %d.\n", args[0], value)
		}),
	})
}

func (a *app) quotaListCommand() *cobra.Command {
	var asJSON bool
	return jsonFlag(&cobra.Command{
		Use:     "list",
		Short:   "List every quota",
		Example: "  slipway quota list",
		Args:    arguments(0, 0),
		RunE: a.operate(func(ctx context.Context, client *operator.Client, _ []string) error {
			quotas, err := client.Quotas(ctx)
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(quotas)
			}
			rows := [][]string{{"NAME", "VALUE", "DEFAULT", "ADJUSTABLE", "DESCRIPTION"}}
			for _, q := range quotas {
				rows = append(rows, []string{q.Name, strconv.Itoa(q.Value), strconv.Itoa(q.Default), either(q.Adjustable, "yes", "no"), q.Description})
			}
			return a.printTable(rows)
		}),
	}, &asJSON)
}
