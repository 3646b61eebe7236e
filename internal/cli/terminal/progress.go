package terminal

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	frameInterval = 100 * time.Millisecond
	// detailInterval keeps a download of minutes from flooding a log, yet shows that it moves.
	detailInterval = 5 * time.Second
	eraseLine      = "\r\x1b[K"

	red, green, plain = "\x1b[31m", "\x1b[32m", "\x1b[0m"
)

var frames = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// Progress shows steps, one after another, with their times: under a spinner on a terminal, and
// as plain lines elsewhere. Note and Detail are safe for concurrent use.
type Progress struct {
	out    io.Writer
	width  func() int // nil unless out is a terminal
	colour bool

	mu     sync.Mutex
	detail string
}

// NewProgress writes to out. It honours the user's NO_COLOR, and takes TERM=dumb for a log.
func NewProgress(out io.Writer, getenv func(string) string) *Progress {
	p := &Progress{out: out}
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) && getenv("TERM") != "dumb" {
		p.colour = getenv("NO_COLOR") == ""
		p.width = func() int {
			if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
				return width
			}
			return 80
		}
	}
	return p
}

// Step runs one step and reports how it ended.
func (p *Progress) Step(title string, run func() error) error {
	title, began := Line(title), time.Now()
	done := make(chan error)
	go func() { done <- run() }()
	interval := detailInterval
	if p.width != nil {
		interval = frameInterval
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			p.show(title, time.Since(began))
		case err := <-done:
			mark := p.paint(green, "✓")
			if err != nil {
				mark = p.paint(red, "✗")
			}
			p.Detail("")
			p.line(fmt.Sprintf("%s %s (%.1fs)", mark, title, time.Since(began).Seconds()))
			return err
		}
	}
}

// Detail says how far the current step has come. It replaces the last detail.
func (p *Progress) Detail(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.detail = Line(text)
}

// Note leaves a line above the current step.
func (p *Progress) Note(text string) { p.line("  " + Text(text)) }

func (p *Progress) paint(colour, text string) string {
	if !p.colour {
		return text
	}
	return colour + text + plain
}

func (p *Progress) line(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.width != nil {
		text = eraseLine + text
	}
	_, _ = fmt.Fprintln(p.out, text)
}

func (p *Progress) show(title string, elapsed time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	text := fmt.Sprintf("%s (%.0fs)", title, elapsed.Seconds())
	if p.detail != "" {
		text += ": " + p.detail
	}
	if p.width == nil {
		_, _ = fmt.Fprintln(p.out, "…", text)
		return
	}
	// A line that wraps could not be erased.
	line := append([]rune{frames[int(elapsed/frameInterval)%len(frames)], ' '}, []rune(text)...)
	_, _ = fmt.Fprint(p.out, eraseLine, string(line[:min(len(line), p.width()-1)]))
}
