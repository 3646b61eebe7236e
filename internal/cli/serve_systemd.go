package cli

import (
	"fmt"
	"net"
	"os"
)

// readyNotifier returns what tells systemd that the server is ready. It does nothing outside a
// unit of Type=notify. The variable is dropped, so that no child speaks for the server.
func readyNotifier() func() error {
	socket := os.Getenv("NOTIFY_SOCKET")
	if socket == "" {
		return func() error { return nil }
	}
	_ = os.Unsetenv("NOTIFY_SOCKET") // fails only for a malformed name
	return func() error {
		conn, err := net.Dial("unixgram", socket)
		if err == nil {
			defer conn.Close()
			_, err = conn.Write([]byte("READY=1"))
		}
		if err != nil {
			return fmt.Errorf("telling systemd that the server is ready: %w", err)
		}
		return nil
	}
}
