version: "2"

run:
  build-tags: [slow, cgroup2]

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nilerr, revive, unconvert, usestdlibvars]
  settings:
    misspell:
      ignore-rules: [cancelled, cancelling]
    errcheck:
      # Closing what was only read, or what has already failed, has nothing to report.
      exclude-functions: [(io.Closer).Close, (io.ReadCloser).Close, (net.Conn).Close, (net.Listener).Close]
    depguard:
      rules:
        # Imports point down: cli, server, service, aws and kube, host, fleet, store.
        server:
          files: ["**/internal/server/**"]
          deny:
            - pkg: github.com/slipway-k8s/slipway/internal/cli
        services:
          files: ["**/internal/service/**"]
          deny:
            - pkg: github.com/slipway-k8s/slipway/internal/cli
            - pkg: github.com/slipway-k8s/slipway/internal/server
            - pkg: github.com/slipway-k8s/slipway/internal/operator
            - pkg: github.com/slipway-k8s/slipway/internal/host
        aws:
          files: ["**/internal/aws/**"]
          deny:
            - pkg: github.com/slipway-k8s/slipway/internal/cli
            - pkg: github.com/slipway-k8s/slipway/internal/server
            - pkg: github.com/slipway-k8s/slipway/internal/operator
            - pkg: github.com/slipway-k8s/slipway/internal/host
            - pkg: github.com/slipway-k8s/slipway/internal/service
            - pkg: github.com/slipway-k8s/slipway/internal/kube
            - pkg: github.com/slipway-k8s/slipway/internal/fleet
        kube:
          files: ["**/internal/kube/**"]
          deny:
            - pkg: github.com/slipway-k8s/slipway/internal/cli
            - pkg: github.com/slipway-k8s/slipway/internal/server
            - pkg: github.com/slipway-k8s/slipway/internal/operator
            - pkg: github.com/slipway-k8s/slipway/internal/host
            - pkg: github.com/slipway-k8s/slipway/internal/service
        host:
          files: ["**/internal/host/**"]
          deny:
            - pkg: github.com/slipway-k8s/slipway/internal/cli
            - pkg: github.com/slipway-k8s/slipway/internal/server
            - pkg: github.com/slipway-k8s/slipway/internal/operator
            - pkg: github.com/slipway-k8s/slipway/internal/service
            - pkg: github.com/slipway-k8s/slipway/internal/aws
            - pkg: github.com/slipway-k8s/slipway/internal/kube
        operator:
          files: ["**/internal/operator/**"]
          deny:
            - pkg: github.com/slipway-k8s/slipway/internal/cli
            - pkg: github.com/slipway-k8s/slipway/internal/server
            - pkg: github.com/slipway-k8s/slipway/internal/host
            - pkg: github.com/slipway-k8s/slipway/internal/service
        fleet:
          files: ["**/internal/fleet/**"]
          deny:
            - pkg: github.com/slipway-k8s/slipway/internal/cli
            - pkg: github.com/slipway-k8s/slipway/internal/server
            - pkg: github.com/slipway-k8s/slipway/internal/operator
            - pkg: github.com/slipway-k8s/slipway/internal/host
            - pkg: github.com/slipway-k8s/slipway/internal/service
            - pkg: github.com/slipway-k8s/slipway/internal/aws
            - pkg: github.com/slipway-k8s/slipway/internal/kube
        foundation:
          files: ["**/internal/store/**", "**/internal/reconcile/**", "**/internal/clock/**", "**/internal/pinned/**", "**/internal/lazy/**", "**/internal/fsync/**", "**/internal/metrics/**"]
          deny:
            - pkg: github.com/slipway-k8s/slipway/internal/cli
            - pkg: github.com/slipway-k8s/slipway/internal/server
            - pkg: github.com/slipway-k8s/slipway/internal/operator
            - pkg: github.com/slipway-k8s/slipway/internal/host
            - pkg: github.com/slipway-k8s/slipway/internal/service
            - pkg: github.com/slipway-k8s/slipway/internal/aws
            - pkg: github.com/slipway-k8s/slipway/internal/kube
            - pkg: github.com/slipway-k8s/slipway/internal/fleet
        heavy:
          files: [$all]
          deny:
            - {pkg: k8s.io/client-go/kubernetes, desc: it links every API group into each machine's PID 1; use internal/kube/client}
            - {pkg: k8s.io/client-go/informers, desc: it links every API group into each machine's PID 1; use internal/kube/client}
            - {pkg: github.com/aws/aws-sdk-go-v2/service/ec2$, desc: it takes minutes to compile; use internal/aws/awsclient}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
