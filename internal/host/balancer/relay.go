package balancer

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

// relay copies both ways until both have ended, one fails, ctx ends or both ends have been silent for too long.
func relay(ctx context.Context, client, server *net.TCPConn, idle time.Duration) {
	ctx, cancel := context.WithCancel(ctx)
	var all, directions sync.WaitGroup
	for _, ends := range [][2]*net.TCPConn{{client, server}, {server, client}} {
		directions.Go(func() {
			if _, err := io.Copy(ends[0], ends[1]); err != nil {
				if ctx.Err() == nil { // a stream that was cut short must not seem to have ended
					_, _ = client.SetLinger(0), server.SetLinger(0)
				}
				cancel()
			} else if ends[0].CloseWrite() != nil {
				cancel()
			}
		})
	}
	all.Go(func() {
		directions.Wait()
		cancel()
	})
	for left := idle; left > 0 && ctx.Err() == nil; left = idle - min(silence(client), silence(server)) {
		select {
		case <-ctx.Done():
		case <-time.After(left):
		}
	}
	cancel()
	_, _ = client.Close(), server.Close()
	all.Wait()
}

// silence asks the kernel how long ago data last passed, so that the copying can stay in the kernel too.
func silence(conn *net.TCPConn) (d time.Duration) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // fails only on a closed connection
			if info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
				d = time.Duration(min(info.Last_data_recv, info.Last_data_sent)) * time.Millisecond
			}
		})
	}
	return d
}

// sendHeader follows https://www.haproxy.org/download/2.9/doc/proxy-protocol.txt.
func sendHeader(w io.Writer, version fleet.ProxyHeader, from, to netip.AddrPort) (err error) {
	switch version {
	case fleet.ProxyV1:
		_, err = fmt.Fprintf(w, "PROXY TCP4 %s %s %d %d\r\n", from.Addr(), to.Addr(), from.Port(), to.Port())
	case fleet.ProxyV2:
		const signature, proxiedTCP4, length = "\r\n\r\n\x00\r\nQUIT\n", "\x21\x11", "\x00\x0c"
		header := append([]byte(signature+proxiedTCP4+length), from.Addr().AsSlice()...)
		header = append(header, to.Addr().AsSlice()...)
		_, err = w.Write(binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(header, from.Port()), to.Port()))
	}
	return err
}
