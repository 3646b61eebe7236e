package terminal

import (
	"encoding/json"
	"errors"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestTextSpellsOutWhatATerminalWouldActOn(t *testing.T) {
	for in, want := range map[string]string{
		"plain ✓\ttext\n":  "plain ✓\ttext\n",
		"dos\r\n":          "dos\n",
		"\x1b[2Jgone":      `\u001b[2Jgone`,
		"over\rwritten":    `over\u000dwritten`,
		"\u009b31m\u202ex": `\u009b31m\u202ex`,
		"raw \x9b byte":    "raw \ufffd byte",
	} {
		if got := Text(in); got != want {
			t.Errorf("Text(%q) = %q, want %q", in, got, want)
		}
	}
	if got := Line("two\nlines\there"); got != "two lines here" {
		t.Errorf("Line gives %q", got)
	}
}

func TestTextKeepsTheMeaningOfJSON(t *testing.T) {
	const want = "\x1b\x7f\u009b\u202e\r\n"
	document, _ := json.Marshal(want)
	var got string
	if err := json.Unmarshal([]byte(Text(string(document))), &got); err != nil || got != want {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}

func TestShellReadsAWordBackUnchanged(t *testing.T) {
	for _, word := range []string{"", "/plain/path", "it's", "a b\nc", "$(echo no) `echo no` $HOME", `~/*\"`, "; exit 1"} {
		got, err := exec.Command("/bin/sh", "-c", "printf '[%s]' "+ShellWord(word)).Output()
		if err != nil || string(got) != "["+word+"]" {
			t.Errorf("the shell read %q as %s (%v)", word, got, err)
		}
	}
}

func TestProgressWritesPlainLinesOffATerminal(t *testing.T) {
	var out strings.Builder
	p, failure := NewProgress(&out, func(string) string { return "" }), errors.New("broken")
	first := p.Step("First", func() error {
		p.Note("a \x1b note")
		return nil
	})
	second := p.Step("Second", func() error { return failure })
	want := regexp.MustCompile(`^  a \\u001b note\n✓ First \(\d+\.\ds\)\n✗ Second \(\d+\.\ds\)\n$`)
	if first != nil || !errors.Is(second, failure) || !want.MatchString(out.String()) {
		t.Errorf("the steps gave %v and %v, and wrote %q", first, second, out.String())
	}
}
