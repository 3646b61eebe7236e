package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/slipway-k8s/slipway/internal/cli/terminal"
)

// printf is the way to standard output for any text that came from a user, a log or a server.
func (a *app) printf(format string, args ...any) error {
	_, err := io.WriteString(a.stdout, terminal.Text(fmt.Sprintf(format, args...)))
	return err
}

func (a *app) newProgress(out io.Writer) *terminal.Progress {
	return terminal.NewProgress(out, a.user.Getenv)
}

func (a *app) printJSON(document any) error {
	data, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	return a.printf("%s\n", data)
}

// printTable takes the heading as its first row.
func (a *app) printTable(rows [][]string) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = terminal.Line(cell)
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return a.printf("%s", text.String())
}

// commandLine spells a slipway command so that it works when the user pastes it into their shell.
func (a *app) commandLine(command string) string {
	line := "slipway"
	if self, err := os.Executable(); err == nil && !sameFile(self, a.lookPath("slipway")) {
		line = terminal.ShellWord(self)
	}
	line += " " + command
	variable := a.user.Getenv(variableOf("data-dir"))
	if a.dataDir != variable && (a.dataDir != defaultDataDir || variable != "") {
		line += " --data-dir " + terminal.ShellWord(a.dataDir)
	}
	return line
}

// lookPath finds a program on the user's PATH, which under sudo is not this process's.
func (a *app) lookPath(name string) string {
	for _, dir := range filepath.SplitList(a.user.Getenv("PATH")) {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	return ""
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func count[N int | int32](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
