package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"golang.zx2c4.com/wireguard/conn"
	"golang.zx2c4.com/wireguard/device"
	"golang.zx2c4.com/wireguard/tun"
)

// The descriptors that the tunnel's process starts with.
const (
	meshFD    = 3 // its own network namespace
	hostFD    = 4 // the host's
	controlFD = 5 // a listening Unix socket
)

const (
	tunnelLink = "wg0"
	// tunnelMTU lets an encrypted packet fit into 1500 bytes, over IPv6 too.
	tunnelMTU = 1420
)

// RunTunnel is the command `slipway internal tunnel`: userspace WireGuard, which carries all that passes
// between hosts. It is a process of its own so that it outlives the server, as machines do.
// Each control connection gets its process id on a line, and then speaks WireGuard's configuration protocol.
func RunTunnel(ctx context.Context) error {
	control, err := net.FileListener(os.NewFile(controlFD, "control"))
	if err != nil {
		return err
	}
	link, err := tun.CreateTUN(tunnelLink, tunnelMTU)
	if err != nil {
		return fmt.Errorf("making a tun device: %w", err)
	}
	bind := hostBind{conn.NewDefaultBind(), os.NewFile(hostFD, "host")}
	wireguard := device.NewDevice(link, bind, device.NewLogger(device.LogLevelSilent, ""))
	defer wireguard.Close()
	if err := wireguard.Up(); err != nil {
		return err
	}
	go func() {
		select {
		case <-ctx.Done():
		case <-wireguard.Wait():
		}
		_ = control.Close()
	}()
	for {
		client, err := control.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			return err
		}
		go func() {
			_, _ = fmt.Fprintln(client, os.Getpid()) // a client that has left is noticed next
			wireguard.IpcHandle(client)
		}()
	}
}

// hostBind opens WireGuard's UDP sockets in the host's namespace. They are all that the tunnel has there.
type hostBind struct {
	conn.Bind
	host *os.File
}

func (b hostBind) Open(port uint16) (receivers []conn.ReceiveFunc, actual uint16, err error) {
	err = inside(b.host, func() error {
		receivers, actual, err = b.Bind.Open(port)
		return err
	})
	return receivers, actual, err
}
