package cli

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// logOptions says how the server logs.
type logOptions struct{ format, level string }

func (o *logOptions) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&o.format, "log-format", "text", "the form of the server's log: text or json")
	flags.StringVar(&o.level, "log-level", "info", "the least that the server logs: debug, which names each request, info, warn or error")
}

func (o logOptions) check() error {
	if !slices.Contains([]string{"text", "json"}, strings.ToLower(o.format)) {
		return fmt.Errorf("--log-format is %q; it must be text or json", o.format)
	}
	if new(slog.Level).UnmarshalText([]byte(o.level)) != nil {
		return fmt.Errorf("--log-level is %q; it must be debug, info, warn or error", o.level)
	}
	return nil
}

// logger relies on the handlers to quote whatever cannot be printed.
func (o logOptions) logger(w io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(o.level)) // check has refused what does not parse
	if strings.EqualFold(o.format, "json") {
		return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level}))
	}
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: level}))
}
