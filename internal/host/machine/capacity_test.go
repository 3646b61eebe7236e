package machine

import (
	"strings"
	"testing"
)

func TestRefusalNamesWhatIsShort(t *testing.T) {
	if err := (capacity{neededMemory, neededPIDs, neededInotify}).check(); err != nil {
		t.Errorf("exactly enough was refused: %v", err)
	}
	for text, free := range map[string]capacity{
		"100 MiB of memory free":   {100 << 20, neededPIDs, neededInotify},
		"7 PIDs free":              {neededMemory, 7, neededInotify},
		"3 inotify instances free": {neededMemory, neededPIDs, 3},
	} {
		if err := free.check(); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%+v: got %v, want a refusal with %q", free, err, text)
		}
	}
}
