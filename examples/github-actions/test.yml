# Copy to .github/workflows/. Set the repository variable SLIPWAY_REF to the commit of Slipway to use.
name: test
on: [push, pull_request]
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env:
      SLIPWAY_REF: ${{ vars.SLIPWAY_REF }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"

      - name: Install Slipway
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq nftables passt
          CGO_ENABLED=0 go install "github.com/slipway-k8s/slipway/cmd/slipway@${SLIPWAY_REF:?}"

      # Root owns the component cache, so the job caches a bundle of it.
      - uses: actions/cache@v4
        with:
          path: ~/components.tar.zst
          key: slipway-${{ runner.arch }}-${{ env.SLIPWAY_REF }}
      - name: Install the components
        run: |
          if [ -f ~/components.tar.zst ]; then
            slipway components install --from ~/components.tar.zst
          else
            slipway components install --kubernetes 1.34
            slipway components bundle ~/components.tar.zst --kubernetes 1.34
          fi

      - name: Make a cluster
        run: |
          slipway up
          slipway env --shell github >> "$GITHUB_ENV"

      - name: Test
        run: |
          aws eks describe-cluster --name dev
          kubectl get nodes
          go test ./...

      - name: Show what went wrong
        if: failure()
        run: |
          slipway status
          sudo tail -n 200 /var/lib/slipway/server.log
