package bundle

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

// manifest is a template whose actions cannot write YAML. Each writes only the name of a hole,
// and its value goes into the hole once the text has been parsed.
type manifest struct{ template *template.Template }

const (
	holeFunc = "slipwayHole"
	// lineMark brackets the template's line number at the start of each line that it writes.
	lineMark = "\x00"
)

var (
	holePattern      = regexp.MustCompile(holeFunc + `(\d+)_`)
	templatePosition = regexp.MustCompile(`(?s)^template: [^:]*:(\d+):(?:\d+:)? (?:executing "[^"]*" )?(.*)`)
)

func parseManifest(text string) (*manifest, error) {
	if at := strings.Index(text, lineMark); at >= 0 {
		return nil, errorAt(lineAt(text, at), "the line holds a NUL character")
	}
	t, err := template.New(manifestFile).Option("missingkey=error").
		Funcs(template.FuncMap{"systemImage": systemImage, "checksum": checksum, "json": toJSON}).Parse(text)
	if err != nil {
		return nil, templateError(err)
	}
	for _, defined := range t.Templates() {
		instrument(defined.Tree, defined.Root, text)
	}
	return &manifest{t}, nil
}

// instrument sends each action's output to holeFunc, and marks each line of text with its number.
func instrument(tree *parse.Tree, list *parse.ListNode, source string) {
	if list == nil {
		return
	}
	branch := func(b *parse.BranchNode) {
		instrument(tree, b.List, source)
		instrument(tree, b.ElseList, source)
	}
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.IfNode:
			branch(&node.BranchNode)
		case *parse.RangeNode:
			branch(&node.BranchNode)
		case *parse.WithNode:
			branch(&node.BranchNode)
		case *parse.ActionNode:
			if len(node.Pipe.Decl) == 0 {
				call := parse.NewIdentifier(holeFunc).SetTree(tree).SetPos(node.Pos)
				node.Pipe.Cmds = append(node.Pipe.Cmds, &parse.CommandNode{NodeType: parse.NodeCommand, Pos: node.Pos, Args: []parse.Node{call}})
			}
		case *parse.TextNode:
			lines, first := strings.Split(string(node.Text), "\n"), lineAt(source, int(node.Pos))
			for i := 1; i < len(lines); i++ {
				lines[i] = lineMark + strconv.Itoa(first+i) + lineMark + lines[i]
			}
			node.Text = []byte(strings.Join(lines, "\n"))
		}
	}
}

// output is what a template wrote.
type output struct {
	text  string
	holes []any
	lines []int // for each line of text, the template's line
}

func (m *manifest) execute(data templateData) (*output, error) {
	t, err := m.template.Clone()
	if err != nil {
		return nil, err
	}
	out := &output{}
	t.Option("missingkey=error").Funcs(template.FuncMap{holeFunc: func(value any) string {
		out.holes = append(out.holes, value)
		return fmt.Sprintf("%s%d_", holeFunc, len(out.holes)-1)
	}})
	var marked, text strings.Builder
	if err := t.Execute(&marked, data); err != nil {
		return nil, templateError(err)
	}
	for line := range strings.Lines(marked.String()) {
		source := 1
		if parts := strings.Split(line, lineMark); len(parts) == 3 {
			source, _ = strconv.Atoi(parts[1])
			line = parts[2]
		}
		out.lines = append(out.lines, source)
		text.WriteString(line)
	}
	out.text = text.String()
	return out, nil
}

func templateError(err error) error {
	match := templatePosition.FindStringSubmatch(err.Error())
	if match == nil {
		return errorAt(1, "%w", err)
	}
	line, _ := strconv.Atoi(match[1])
	return errorAt(line, "%s", match[2])
}

// systemImage finds one of Slipway's images by its repository and, after a colon, the start of its version.
func systemImage(name string) (string, error) {
	repository, version, _ := strings.Cut(name, ":")
	for _, image := range pinned.Images() {
		if image.Repository == repository && (version == "" || strings.HasPrefix(image.Tag+".", version+".")) {
			return image.Reference(), nil
		}
	}
	return "", fmt.Errorf("there is no system image %q", name)
}

func checksum(value any) (string, error) {
	text, err := toJSON(value)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(text))), err
}

func toJSON(value any) (string, error) {
	text, err := json.Marshal(value)
	return string(text), err
}
