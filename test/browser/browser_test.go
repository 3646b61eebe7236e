//go:build slow

// Package browser tests the web console in real Chromium, over real clusters.
package browser

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/test/harness"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// screenshotVariable names a directory for pictures of the pages that the test passes.
const screenshotVariable = "SLIPWAYTEST_SCREENSHOTS"

const wide, narrow, tall = 1200, 360, 800

// tab is one page of a browser that has no cookie yet.
type tab struct {
	*rod.Page
	t *testing.T
}

// startChromium does without rod's launcher, which would download a browser and run a helper binary.
func startChromium(t *testing.T, s *harness.Server) tab {
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("`make test-slow` installs Chromium: %v", err)
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--disable-dev-shm-usage", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--hide-scrollbars", "--remote-debugging-port=0", "--user-data-dir=" + filepath.Join(s.Dir, "chromium"),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	process := s.Command(program, args...).Background()
	var address string
	harness.Eventually(t, "Chromium to listen", func() error {
		_, rest, _ := strings.Cut(process.Stderr(), "DevTools listening on ")
		var whole bool
		if address, _, whole = strings.Cut(rest, "\n"); !whole {
			return fmt.Errorf("it has said %q", process.Stderr())
		}
		return nil
	})
	browser := rod.New().ControlURL(address).NoDefaultDevice()
	harness.Check(t, browser.Connect())
	t.Cleanup(func() {
		if browser.Close() == nil {
			process.Wait()
		}
	})
	page, err := browser.Page(proto.TargetCreateTarget{})
	harness.Check(t, err)
	b := tab{page.WithPanic(func(failure any) { t.Fatal(failure) }), t}
	b.look(wide, "light")
	return b
}

func (b tab) look(width int, scheme string) {
	b.MustSetViewport(width, tall, 1, false)
	// Without a GPU, a spinner would take a core from the cluster.
	features := []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"}}
	harness.Check(b.t, proto.EmulationSetEmulatedMedia{Features: features}.Call(b))
}

// value is a JavaScript expression as text.
func (b tab) value(expression string) (string, error) {
	result, err := b.Timeout(harness.Patience).Eval("async () => String(await (" + expression + "))")
	if err != nil {
		return "", err
	}
	return result.Value.Str(), nil
}

func (b tab) require(expression, want string) {
	b.t.Helper()
	if got, err := b.value(expression); err != nil || got != want {
		b.t.Fatalf("%s is %q, want %q (%v)", expression, got, want, err)
	}
}

// await waits, without loading the page again, until it shows all these texts.
func (b tab) await(texts ...string) {
	b.t.Helper()
	harness.Eventually(b.t, fmt.Sprintf("the page to show %q", texts), func() error {
		shown, err := b.value(`document.readyState === "complete" && document.body.innerText`)
		for _, text := range texts {
			if err == nil && !strings.Contains(shown, text) {
				err = fmt.Errorf("it lacks %q, and shows:\n%.3000s", text, shown)
			}
		}
		return err
	})
}

// tabTo presses Tab until what has the focus begins with a text.
func (b tab) tabTo(text string) {
	b.t.Helper()
	for range 150 {
		harness.Check(b.t, b.Keyboard.Type(input.Tab))
		focused, err := b.value(`document.activeElement.matches("a, button, summary") ? document.activeElement.ariaLabel ?? document.activeElement.textContent.trim() : ""`)
		if harness.Check(b.t, err); strings.HasPrefix(focused, text) {
			return
		}
	}
	b.t.Fatalf("the keyboard does not reach %q", text)
}

// press uses a link or a button by keyboard alone.
func (b tab) press(text string) {
	b.t.Helper()
	b.tabTo(text)
	harness.Check(b.t, b.Keyboard.Type(input.Enter))
}

// inspect requires that the page fits a narrow window and follows the system's colour scheme.
func (b tab) inspect(name string) {
	b.t.Helper()
	for _, view := range []struct {
		name, scheme string
		width        int
	}{{"narrow", "light", narrow}, {"dark", "dark", wide}, {"light", "light", wide}} {
		b.look(view.width, view.scheme)
		b.require("document.documentElement.scrollWidth <= innerWidth", "true")
		b.require(ground, view.scheme)
		if dir := os.Getenv(screenshotVariable); dir != "" {
			harness.Check(b.t, os.WriteFile(filepath.Join(dir, name+"-"+view.name+".png"), b.MustScreenshotFullPage(), 0o644))
		}
	}
}

const ground = `getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128 ? "dark" : "light"`
