#!/bin/bash
# Runs in the guest as a systemd service. Each "result:" line is checked by the test outside.
set -eu
cd /var/cache/slipway/test
export PATH=$PWD:$PATH SLIPWAY_OFFLINE=true SLIPWAY_SOURCES=conda,build AWS_REGION=us-east-1 AWS_EC2_METADATA_DISABLED=true

diagnose() {
	kubectl get nodes,pods,events -A -o wide | tail -n 60 || true
	for id in $(slipway machine list | awk 'NR > 1 { print $1 }'); do
		slipway machine logs "$id" | grep -v '^I[0-9]' | tail -n 60 || true
	done
	tail -n 30 /var/lib/slipway/server.log || true
}
trap diagnose ERR

# What systemd makes for its own units comes and goes, so only the rest is compared.
host_state() {
	find /sys/fs/cgroup -mindepth 1 -type d | grep -v '\.slice\|\.scope\|\.mount' | sort || true
	grep -v ' /run/\|binfmt_misc' /proc/self/mounts | sort
	ip -brief link
	ip route show table all
	ps -e -o comm= | grep -x 'slipway\|etcd\|kube.*\|containerd.*\|coredns\|testapp' || true
}

# The console is a terminal, and the pipe turns the spinner off.
up() (
	set -o pipefail
	slipway up demo "$@" | cat
)

pod() {
	kubectl run "$1" --image=example.test/testapp:v1 --restart=Never --override-type=strategic \
		--overrides='{"spec": {"containers": [{"name": "'"$1"'", "resources": {"limits": {"memory": "64Mi"}}}]}}' \
		--command -- /testapp allocate "$2"
}

echo "result: cgroups $(stat -f -c %T /sys/fs/cgroup) under $(cat /proc/1/comm)"
before=$(host_state)
slipway doctor
up --nodes 0
eval "$(slipway env)"
slipway image load app.tar
# Under emulation each of these pods costs minutes, and none has anything to do with cgroups.
kubectl delete --namespace kube-system deployment/coredns daemonset/kube-proxy
up --nodes 1

pod fits 8
pod greedy 256
kubectl wait pod/fits --for=condition=Ready --timeout=15m
echo "result: limit $(kubectl exec fits -- /testapp cat /sys/fs/cgroup/memory.max)"
kubectl wait pod/greedy --for=jsonpath='{.status.phase}'=Failed --timeout=15m
echo "result: greedy $(kubectl get pod greedy -o jsonpath='{.status.containerStatuses[0].state.terminated.exitCode}')"
echo "result: fits $(kubectl get pod fits -o jsonpath='{.status.phase}')"

slipway down --purge
diff <(echo "$before") <(host_state)
echo "result: nothing left"
