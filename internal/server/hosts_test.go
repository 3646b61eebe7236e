package server

import (
	"fmt"
	"net"
	"testing"
)

// advertisements has what each text means, or "" if it is refused.
var advertisements = map[string]string{
	"10.1.2.3": "10.1.2.3:4567", "10.1.2.3:99": "10.1.2.3:99", "Rack-1.example": "Rack-1.example:4567",
	"fd00::1": "[fd00::1]:4567", "[fd00::1]": "[fd00::1]:4567", "[fd00::1]:99": "[fd00::1]:99",
	"0.0.0.0": "", "::": "", "10.1.2.3:0": "", "10.1.2.3:65536": "", ":99": "", "udp://a": "", "a\nendpoint=b": "", "fe80::1%eth0": "",
}

func TestWhatCanBeAdvertised(t *testing.T) {
	for text, want := range advertisements {
		host, port, err := splitAdvertised(text)
		if got := net.JoinHostPort(host, fmt.Sprint(port)); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%q gave %s, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzSplitAdvertised(f *testing.F) {
	for text := range advertisements {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		host, port, err := splitAdvertised(text)
		if err != nil {
			return
		}
		if host2, port2, err := splitAdvertised(net.JoinHostPort(host, fmt.Sprint(port))); err != nil || host2 != host || port2 != port {
			t.Errorf("%q gave %s and %d, which gave %s and %d, %v", text, host, port, host2, port2, err)
		}
	})
}
