package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func openTerminal(t *testing.T) (screen, device *os.File) {
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = screen.Close() })
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		device, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	return screen, device
}

func TestProgressOnATerminal(t *testing.T) {
	for _, test := range []struct {
		variables    map[string]string
		live, colour bool
	}{
		{nil, true, true},
		{map[string]string{"NO_COLOR": "1"}, true, false},
		{map[string]string{"TERM": "dumb"}, false, false},
	} {
		screen, device := openTerminal(t)
		p := NewProgress(device, func(name string) string { return test.variables[name] })
		err := p.Step("Step", func() error {
			p.Detail("half way")
			p.show("Step", 0)
			return nil
		})
		if err != nil || device.Close() != nil {
			t.Fatal(err)
		}
		shown, _ := io.ReadAll(screen) // ends with EIO
		text := string(shown)
		live := strings.Contains(text, eraseLine+"⠋ Step (0s): half way"+eraseLine)
		if live != test.live || strings.Contains(text, green) != test.colour || strings.Contains(text, "\x1b") != test.live || !strings.Contains(text, "✓") {
			t.Errorf("with %v the terminal got %q", test.variables, text)
		}
	}
}
