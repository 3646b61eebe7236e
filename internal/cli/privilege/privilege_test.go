package privilege

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCurrentFindsTheUserBehindSudo(t *testing.T) {
	const nobody = 65534
	t.Setenv("SUDO_UID", "65534")
	t.Setenv("SUDO_GID", "100")
	for home, want := range map[string]string{homeOf(0): homeOf(nobody), "/chosen": "/chosen"} {
		t.Setenv("HOME", home)
		if u := Current(); u.UID != nobody || u.GID != 100 || u.Home() != want {
			t.Errorf("with HOME=%s, the user is %d:%d at %s; want 65534:100 at %s (this test needs root)", home, u.UID, u.GID, u.Home(), want)
		}
	}
}

func TestSudoCarriesTheUserOnStandardInputAlone(t *testing.T) {
	dir := t.TempDir()
	// This sudo records what it is given, and fails as the command under it might.
	script := "#!/bin/sh\necho \"$@\" >\"$0.args\"\nread -r line\nprintf %s \"$line\" >\"$0.input\"\nexit 3\n"
	if err := os.WriteFile(filepath.Join(dir, "sudo"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	user := User{UID: 1000, GID: 1000, Env: []string{"SLIPWAY_DATABASE=postgres://u:secret@db"}}
	if err := Sudo(t.Context(), user, "it must", []string{"up", "demo"}); !errors.Is(err, ExitStatus(3)) {
		t.Errorf("got %v, want the command's exit status", err)
	}
	args, _ := os.ReadFile(filepath.Join(dir, "sudo.args"))
	if !strings.HasSuffix(string(args), " internal handoff up demo\n") || strings.Contains(string(args), "secret") {
		t.Errorf("sudo's arguments are %q", args)
	}
	input, _ := os.ReadFile(filepath.Join(dir, "sudo.input"))
	_, handoff, err := Receive(t.Context(), strings.NewReader(string(input)))
	if diff := cmp.Diff(Handoff{User: user}, handoff); diff != "" || err != nil {
		t.Errorf("error %v, handoff:\n%s", err, diff)
	}
}

func TestReceiverStopsWhenItsInputEnds(t *testing.T) {
	input, sender := io.Pipe()
	go func() { _ = json.NewEncoder(sender).Encode(Handoff{}) }()
	ctx, _, err := Receive(t.Context(), input)
	if err != nil || ctx.Err() != nil {
		t.Fatalf("with the sender still there: %v", err)
	}
	_ = sender.Close()
	<-ctx.Done()
}
