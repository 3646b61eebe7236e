// Package manual turns the shell examples of the README and the manual into scripts that its tests run.
package manual

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	example = regexp.MustCompile("(?ms)^(<!-- not run: [^\n]+ -->\n)?```(?:sh|bash|shell)\n(.*?)^```$")
	claim   = regexp.MustCompile(`^(.*\S) +# (prints|fails:) (.+)$`)
)

// preamble ends the script at the first command that fails. Both checks take a text and a command.
const preamble = `set -eo pipefail
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
prints() { local out; out=$(eval "$2") || { echo "failed: $2" >&2; exit 1; }; has "$1" "$2" "$out"; }
fails() { local out; if out=$(eval "$2" 2>&1); then echo "succeeded: $2" >&2; exit 1; fi; has "$1" "$2" "$out"; }
has() { [[ $3 == *"$1"* ]] || { printf '%s\ndid not say "%s", but:\n%s\n' "$2" "$1" "$3" >&2; exit 1; }; }
`

// Script joins a page's examples into one bash script, or returns "" if it has none to run.
//
// An example that follows the line `<!-- not run: REASON -->` is left out. A command that ends in
// `# prints TEXT` must print that text, and one that ends in `# fails: TEXT` must fail with it.
func Script(page string) string {
	var script strings.Builder
	for _, match := range example.FindAllStringSubmatch(page, -1) {
		if match[1] != "" {
			continue
		}
		for line := range strings.SplitSeq(strings.ReplaceAll(match[2], "\\\n", ""), "\n") {
			if c := claim.FindStringSubmatch(line); c != nil {
				line = fmt.Sprintf("%s %s %s", strings.TrimSuffix(c[2], ":"), quote(c[3]), quote(c[1]))
			}
			script.WriteString(line + "\n")
		}
	}
	if script.Len() == 0 {
		return ""
	}
	return preamble + script.String()
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
