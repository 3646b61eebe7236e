#!/bin/sh
# Prints the directory of Karpenter's source, at the release that Slipway builds, and first
# fetches it into Go's module cache if need be. The chart and the CRDs are there.
set -eu

cd "$(dirname "$0")/../.."
module=github.com/aws/karpenter-provider-aws
recipe=$(echo internal/host/component/recipes/karpenter-*.mod)
go mod download -modfile "$recipe" "$module"
go list -m -modfile "$recipe" -f '{{.Dir}}' "$module"
