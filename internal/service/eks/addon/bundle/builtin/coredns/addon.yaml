name: coredns
type: networking
publisher: eks
owner: aws
fixedNamespace: true
fargate: true
versions:
  - name: v1.14.7-eksbuild.1
    standsInFor: [v1.13, v1.14]
    vars: {image: "coredns:v1.14"}
  - name: v1.12.4-eksbuild.18
    defaultFor: ["1.34", "1.33", "1.32"]
    standsInFor: [v1.11, v1.12]
    vars: {image: "coredns:v1.12"}
defaults:
  replicaCount: 2
  resources:
    limits: {memory: 170Mi}
    requests: {cpu: 100m, memory: 70Mi}
  nodeSelector: null
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
    - {key: CriticalAddonsOnly, operator: Exists}
  affinity:
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 100
          podAffinityTerm:
            topologyKey: kubernetes.io/hostname
            labelSelector:
              matchExpressions:
                - {key: k8s-app, operator: In, values: [kube-dns]}
  topologySpreadConstraints: null
  podAnnotations: {}
  podLabels: {}
  podDisruptionBudget: {enabled: true, minAvailable: null, maxUnavailable: null}
  corefile: |
    .:53 {
        errors
        health {
            lameduck 5s
        }
        ready
        kubernetes cluster.local in-addr.arpa ip6.arpa {
            pods insecure
            fallthrough in-addr.arpa ip6.arpa
        }
        prometheus :9153
        forward . /etc/resolv.conf
        cache 30
        loop
        reload
        loadbalance
    }
unsupported:
  - {path: autoScaling.enabled, except: ["false"], feature: autoscaling of CoreDNS}
  - {path: computeType, except: [ec2, EC2, fargate, Fargate], feature: a compute type other than EC2 and Fargate}
