// Command slipway is Amazon EKS on one Linux machine.
package main

import (
	"os"

	"github.com/slipway-k8s/slipway/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
