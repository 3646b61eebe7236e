package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/test/harness"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// pages returns the text of each page, by its path in the repository.
func pages(t *testing.T) map[string]string {
	root, texts := harness.Repository(t), map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, err := filepath.Glob(filepath.Join(root, pattern))
		harness.Check(t, err)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			harness.Check(t, err)
			texts[strings.TrimPrefix(path, root+"/")] = string(text)
		}
	}
	return texts
}

func TestAScriptFailsWhenItsPageIsWrong(t *testing.T) {
	for commands, passes := range map[string]bool{
		"echo one":                           true,
		"false\necho one":                    false,
		"false | cat":                        false,
		"echo \"it's\" \\\n  so # prints so": true,
		"echo one # prints two":              false,
		"echo one; false # prints one":       false,
		"ls /missing # fails: missing":       true,
		"ls /missing # fails: Forbidden":     false,
		"echo Forbidden # fails: Forbidden":  false,
	} {
		script := Script("<!-- not run: it fails -->\n```sh\nfalse\n```\n\n```sh\n" + commands + "\n```\n")
		if output, err := exec.Command("bash", "-c", script).CombinedOutput(); (err == nil) != passes {
			t.Errorf("%q ended with %v: %s", commands, err, output)
		}
	}
}

var (
	link     = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`)
	heading  = regexp.MustCompile(`(?m)^#+ (.+)$`)
	unlinked = regexp.MustCompile(`[^\w\- ]`)
)

func anchors(page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(unlinked.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestLinksLeadSomewhere(t *testing.T) {
	all := pages(t)
	for path, text := range all {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if _, err := os.Stat(filepath.Join(harness.Repository(t), target)); err != nil {
				t.Errorf("%s links to %s, which is missing", path, target)
			} else if match[2] != "" && !slices.Contains(anchors(all[target]), match[2]) {
				t.Errorf("%s links to #%s, which is no heading of %s", path, match[2], target)
			}
		}
	}
}

func TestTheREADMEListsEveryPage(t *testing.T) {
	all := pages(t)
	for path := range all {
		if path != "README.md" && !strings.Contains(all["README.md"], "("+path+")") {
			t.Errorf("the README does not link to %s", path)
		}
	}
}
