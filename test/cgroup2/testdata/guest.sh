#!/bin/bash
# Runs in the guest as a systemd service. Each "result:" line is checked by the test outside.
set -eu
cd /var/cache/slipway/test
export SLIPWAY_OFFLINE=true SLIPWAY_SOURCES=conda,build AWS_REGION=us-east-1 AWS_EC2_METADATA_DISABLED=true

diagnose() {
	kubectl get nodes,pods,events -A -o wide | tail -n 60 || true
	for id in $(slipway machine list | awk 'NR > 1 { print $1 }'); do
		slipway machine logs "$id" | grep -v '^I[0-9]' | tail -n 60 || true
	done
	journalctl --unit slipway --lines 30 --no-pager || true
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

# retry allows a command five minutes to succeed.
retry() {
	local deadline=$((SECONDS + 300))
	until "$@"; do
		[ $SECONDS -lt $deadline ] || return 1
		sleep 1
	done
}

listening() (: </dev/tcp/127.0.0.1/4566) 2>/dev/null

server_pid() { systemctl show --property MainPID --value slipway; }

# The machines' first processes, and programs of the control plane and of a pod.
machine_pids() { pgrep -f 'internal machine-init' && pgrep -x etcd && pgrep -x testapp; }

pod_limit() { kubectl exec fits -- /testapp cat /sys/fs/cgroup/memory.max; }

# This is what the package installs.
ln -s "$PWD/slipway" /usr/bin/slipway
cp slipway.service /etc/systemd/system/
mkdir -p /etc/default
printf 'SLIPWAY_OFFLINE=%s\nSLIPWAY_SOURCES=%s\n' "$SLIPWAY_OFFLINE" "$SLIPWAY_SOURCES" >/etc/default/slipway
systemctl daemon-reload

echo "result: cgroups $(stat -f -c %T /sys/fs/cgroup) under $(cat /proc/1/comm)"
before=$(host_state)
slipway doctor
systemctl start slipway
retry listening
up --nodes 0
eval "$(slipway env)"
slipway image load app.tar
# Under emulation each of these pods costs minutes, and none has anything to do with cgroups.
kubectl delete --namespace kube-system deployment/coredns daemonset/kube-proxy
up --nodes 1

pod fits 8
pod greedy 256
kubectl wait pod/fits --for=condition=Ready --timeout=15m
echo "result: limit $(pod_limit)"
kubectl wait pod/greedy --for=jsonpath='{.status.phase}'=Failed --timeout=15m
echo "result: greedy $(kubectl get pod greedy -o jsonpath='{.status.containerStatuses[0].state.terminated.exitCode}')"
echo "result: fits $(kubectl get pod fits -o jsonpath='{.status.phase}')"

# A reload makes systemd set the top cgroup's controllers again, and a restart kills all that is in the unit.
server=$(server_pid)
pids=$(machine_pids)
systemctl daemon-reload
systemctl restart slipway
retry listening
[ "$server" != 0 ]
[ "$(server_pid)" != "$server" ]
limit=$(retry pod_limit)
echo "result: after a restart, limit $limit"
diff <(echo "$pids") <(machine_pids)
echo "result: the same machines"

slipway down --purge
retry sh -c '[ "$(systemctl is-active slipway)" = inactive ]'
diff <(echo "$before") <(host_state)
echo "result: nothing left"
