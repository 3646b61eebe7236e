package harness

import (
	"context"
	"errors"
	"syscall"

	"github.com/slipway-k8s/slipway/internal/host/machine"
	"github.com/slipway-k8s/slipway/internal/host/network"
)

// PauseServer stops the server's process, as a debugger or a long stall would. Its machines go on.
func (h *Host) PauseServer() { h.Process().Signal(syscall.SIGSTOP) }

// ResumeServer undoes PauseServer.
func (h *Host) ResumeServer() { h.Process().Signal(syscall.SIGCONT) }

// CutOffDatabase keeps the database's answers from this host's server, and cuts nothing else.
func (h *Host) CutOffDatabase() { h.site.Database.port.ignore(h.Address, true) }

// CutOffPeers keeps all that the host sends from the other hosts. It still has the database.
func (h *Host) CutOffPeers() { h.ignorePeers(true) }

func (h *Host) ignorePeers(ignored bool) {
	for _, other := range h.site.Others(h) {
		h.port.ignore(other.Address, ignored)
	}
}

// Partition cuts the host off from everything, the test included. All on it keeps running.
func (h *Host) Partition() { h.port.disconnect() }

// Reconnect undoes Partition, CutOffDatabase and CutOffPeers.
func (h *Host) Reconnect() {
	h.port.connect()
	h.ignorePeers(false)
	h.site.Database.port.ignore(h.Address, false)
}

// PowerOff ends the server, the tunnel and every machine at once, and the others hear nothing of it.
func (h *Host) PowerOff() {
	h.t.Helper()
	h.Partition()
	h.thaw()
	h.Kill()
	h.KillTunnel()
	h.eachMachine(h.KillMachine)
}

// PowerOn undoes PowerOff: the server starts, and boots from their disks the machines that are still wanted.
func (h *Host) PowerOn() {
	h.t.Helper()
	h.Reconnect()
	h.Restart()
}

// Freeze pauses the whole host, as suspending a virtual machine would.
func (h *Host) Freeze() {
	h.t.Helper()
	h.Partition()
	h.PauseServer()
	if h.frozenTunnel == 0 {
		h.frozenTunnel = h.signalTunnel(syscall.SIGSTOP)
	}
	h.eachMachine(h.PauseMachine)
}

// Thaw undoes Freeze.
func (h *Host) Thaw() {
	h.t.Helper()
	h.eachMachine(h.ResumeMachine)
	h.thaw()
	h.ResumeServer()
	h.Reconnect()
}

func (h *Host) thaw() {
	if h.frozenTunnel != 0 {
		_ = syscall.Kill(h.frozenTunnel, syscall.SIGCONT) // a stopped process keeps its id
		h.frozenTunnel = 0
	}
}

// KillTunnel ends the process that carries the host's traffic to the others. A running server starts another.
func (h *Host) KillTunnel() {
	h.t.Helper()
	h.signalTunnel(syscall.SIGKILL)
}

// signalTunnel returns the tunnel's process, or 0 if there is none.
func (h *Host) signalTunnel(signal syscall.Signal) int {
	h.t.Helper()
	pid, err := network.TunnelPID(h.DataDir)
	if errors.Is(err, network.ErrNoTunnel) {
		return 0
	}
	Check(h.t, err)
	Check(h.t, syscall.Kill(pid, signal))
	return pid
}

// Disks lists the machines that have a disk on the host, whatever the database says.
func (h *Host) Disks() []string {
	h.t.Helper()
	ids, err := h.driver().List()
	Check(h.t, err)
	return ids
}

func (h *Host) eachMachine(act func(id string)) {
	h.t.Helper()
	for _, id := range h.Disks() {
		act(id)
	}
}

// KillMachine ends one of the host's machines as a power cut would. Like the two methods below, it needs no server.
func (h *Host) KillMachine(id string) { h.checkSignalled(h.driver().Kill(context.Background(), id)) }

// PauseMachine freezes one of the host's machines.
func (h *Host) PauseMachine(id string) { h.checkSignalled(h.driver().Pause(context.Background(), id)) }

// ResumeMachine undoes PauseMachine.
func (h *Host) ResumeMachine(id string) { h.checkSignalled(h.driver().Resume(id)) }

func (h *Host) driver() *machine.Driver { return machine.NewDriver(h.DataDir, machine.AnyInstallation) }

func (h *Host) checkSignalled(err error) {
	h.t.Helper()
	if !errors.Is(err, machine.ErrNotRunning) {
		Check(h.t, err)
	}
}
