// Command slipway is Amazon EKS on one Linux machine.
package main

import (
	"os"

	"github.com/slipway-k8s/slipway/internal/cli"
	_ "github.com/slipway-k8s/slipway/internal/cli/early" // machines' PID 1 and pods' pause process never reach main
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
