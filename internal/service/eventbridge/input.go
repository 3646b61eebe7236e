package eventbridge

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/lazy"
)

const (
	maxInputLength = 8192
	// maxRendered stops a template that repeats a large value soon after no queue would take it.
	maxRendered = 2 << 20
)

type transformer struct {
	InputPathsMap map[string]string
	InputTemplate string `wire:",required"`
}

var (
	pathSyntax   = lazy.Regexp(`^\$(\.[\w:/@\-]+|\[\d{1,6}\])*$`)
	variableName = lazy.Regexp(`^[A-Za-z0-9_\-]{1,256}$`)
	placeholder  = regexp.MustCompile(`^<([A-Za-z0-9_.\-]+)>`)
)

func (t target) checkInput() error {
	switch {
	case t.Input != "" && t.InputPath != "", t.InputTransformer != nil && t.Input+t.InputPath != "":
		return errors.New("only one of Input, InputPath and InputTransformer may be given")
	case t.Input != "" && (len(t.Input) > maxInputLength || !json.Valid([]byte(t.Input))):
		return fmt.Errorf("a constant Input must be JSON of at most %d characters", maxInputLength)
	case t.InputPath != "":
		return checkPath(t.InputPath)
	case t.InputTransformer != nil:
		return t.InputTransformer.check()
	}
	return nil
}

func checkPath(path string) error {
	if len(path) > 256 || !pathSyntax.MatchString(path) {
		return fmt.Errorf("%.256q is not a path of names and indexes, such as $.detail.items[0].id, of at most 256 characters", path)
	}
	return nil
}

func (t *transformer) check() error {
	if len(t.InputPathsMap) > 100 || len(t.InputTemplate) > maxInputLength {
		return fmt.Errorf("a transformer has at most 100 paths and a template of %d characters", maxInputLength)
	}
	for name, path := range t.InputPathsMap {
		if !variableName.MatchString(name) {
			return fmt.Errorf("%.256q cannot name a variable", name)
		}
		if err := checkPath(path); err != nil {
			return err
		}
	}
	sample, err := t.render(rule{}, pending{Body: "{}"})
	for values := json.NewDecoder(strings.NewReader(sample)); err == nil; {
		if err = values.Decode(new(json.RawMessage)); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("the template is neither JSON nor text in quotes: %w", err)
		}
	}
	return err
}

// message is what the target gets for an event.
func (t target) message(r rule, e pending) (string, error) {
	switch {
	case t.Input != "":
		return t.Input, nil
	case t.InputPath != "":
		if value := extract(e.Body, t.InputPath); value != "" {
			return value, nil
		}
		return "", fmt.Errorf("the event has nothing at %s", t.InputPath)
	case t.InputTransformer != nil:
		return t.InputTransformer.render(r, e)
	}
	return e.Body, nil
}

// extract returns the JSON at a path that checkPath accepts, or "" if there is none.
func extract(document, path string) string {
	value := json.RawMessage(document)
	for _, step := range strings.Split(strings.ReplaceAll(path, "[", ".["), ".")[1:] {
		var items []json.RawMessage
		var members map[string]json.RawMessage
		index, _ := strconv.Atoi(strings.Trim(step, "[]"))
		switch {
		case step[0] == '[' && json.Unmarshal(value, &items) == nil && index < len(items):
			value = items[index]
		case step[0] != '[' && json.Unmarshal(value, &members) == nil:
			value = members[step]
		default:
			return ""
		}
	}
	return string(value)
}

// render fills in the placeholders. Inside a string a value loses its quotes, and outside it stays JSON.
func (t *transformer) render(r rule, e pending) (string, error) {
	var out strings.Builder
	inString, values := false, map[string]string{}
	for rest := t.InputTemplate; rest != ""; {
		if out.Len() > maxRendered {
			return "", errors.New("the transformed event is too large")
		}
		step := 1
		switch found := placeholder.FindStringSubmatch(rest); {
		case found != nil:
			if values[found[1]] == "" {
				if values[found[1]] = t.variable(found[1], r, e); values[found[1]] == "" {
					return "", fmt.Errorf("the template has the invalid placeholder %s", found[1])
				}
			}
			out.WriteString(embedded(values[found[1]], inString))
			rest = rest[len(found[0]):]
			continue
		case rest[0] == '\\' && len(rest) > 1:
			step = 2
		case rest[0] == '"':
			inString = !inString
		}
		out.WriteString(rest[:step])
		rest = rest[step:]
	}
	return out.String(), nil
}

var quoteDropper = strings.NewReplacer(`\\`, `\\`, `\"`, `\"`, `"`, ``)

func embedded(value string, inString bool) string {
	if inString {
		return quoteDropper.Replace(value)
	}
	return value
}

// variable returns a variable's value as JSON, or "" if there is no such variable.
func (t *transformer) variable(name string, r rule, e pending) string {
	switch name {
	case "aws.events.rule-arn":
		return strconv.Quote(r.arn())
	case "aws.events.rule-name":
		return strconv.Quote(r.Name)
	case "aws.events.event.ingestion-time":
		return strconv.Quote(e.Ingested.UTC().Format(time.RFC3339Nano))
	case "aws.events.event.json":
		return e.Body
	case "aws.events.event":
		if head, _, found := strings.Cut(e.Body, `,"detail":`); found { // the envelope's last member
			return head + "}"
		}
		return e.Body
	}
	path, declared := t.InputPathsMap[name]
	if !declared {
		return ""
	}
	if value := extract(e.Body, path); value != "" {
		return value
	}
	return `""`
}
