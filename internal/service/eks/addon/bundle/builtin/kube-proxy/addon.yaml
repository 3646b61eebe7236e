name: kube-proxy
type: networking
publisher: eks
owner: aws
fixedNamespace: true
# kube-proxy may be up to three minors older than its API server, and never newer.
versions:
  - name: v1.37.3-eksbuild.1
    kubernetes: ["1.37"]
    standsInFor: [v1.37]
    vars: {image: "kube-proxy:v1.37"}
  - name: v1.36.8-eksbuild.1
    kubernetes: ["1.37", "1.36"]
    standsInFor: [v1.36]
    vars: {image: "kube-proxy:v1.36"}
  - name: v1.35.12-eksbuild.1
    kubernetes: ["1.37", "1.36", "1.35"]
    standsInFor: [v1.35]
    vars: {image: "kube-proxy:v1.35"}
  - name: v1.34.3-eksbuild.1
    kubernetes: ["1.37", "1.36", "1.35", "1.34"]
    standsInFor: [v1.34]
    vars: {image: "kube-proxy:v1.34"}
  - name: v1.33.4-eksbuild.1
    kubernetes: ["1.36", "1.35", "1.34", "1.33"]
    standsInFor: [v1.33]
    vars: {image: "kube-proxy:v1.33"}
  - name: v1.32.3-eksbuild.1
    kubernetes: ["1.35", "1.34", "1.33", "1.32"]
    standsInFor: [v1.31, v1.32]
    vars: {image: "kube-proxy:v1.32"}
defaults:
  resources:
    requests: {cpu: 100m}
  podAnnotations: {}
  podLabels: {}
unsupported:
  - {path: mode, except: [nftables], feature: a kube-proxy mode other than nftables}
  - {path: ipvs, feature: IPVS}
  - {path: conntrack, feature: "changing the size of the connection table, which all nodes share with the host"}
