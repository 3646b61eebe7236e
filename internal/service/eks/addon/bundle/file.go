package bundle

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxFile = 4 << 20

// FileError is a mistake in one of a bundle's files.
type FileError struct {
	File string
	Line int // 0 if the file as a whole is at fault
	Err  error
}

func (e *FileError) Error() string {
	switch {
	case e.Line == 0 && e.File == "":
		return e.Err.Error()
	case e.Line == 0:
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	case e.File == "":
		return fmt.Sprintf("line %d: %v", e.Line, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func errorAt(line int, format string, args ...any) error {
	return &FileError{Line: line, Err: fmt.Errorf(format, args...)}
}

func inFile(name string, err error) *FileError {
	failure, ok := errors.AsType[*FileError](err)
	if !ok {
		failure = &FileError{Err: err}
	}
	failure.File = name
	return failure
}

// readFile gives parse a file's text, and puts the file's name on any error.
func readFile(files fs.FS, name string, parse func(string) error) error {
	info, err := fs.Stat(files, name)
	switch {
	case err != nil:
		return inFile(name, errors.Unwrap(err))
	case !info.Mode().IsRegular():
		return inFile(name, errors.New("not a regular file"))
	case info.Size() > maxFile:
		return inFile(name, fmt.Errorf("larger than %d MiB", maxFile>>20))
	}
	data, err := fs.ReadFile(files, name)
	if err == nil {
		err = parse(cleanText(string(data)))
	}
	if err != nil {
		return inFile(name, err)
	}
	return nil
}

func cleanText(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
}

var yamlPosition = regexp.MustCompile(`line (\d+): (.*)`)

// yamlError recovers the line that the parser gives only in its message. It gives none for the first.
func yamlError(err error) error {
	if _, ok := errors.AsType[*FileError](err); ok {
		return err
	}
	if errors.Is(err, io.EOF) {
		return errorAt(1, "the file is empty")
	}
	match := yamlPosition.FindStringSubmatch(err.Error())
	if match == nil {
		return errorAt(1, "%s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	line, _ := strconv.Atoi(match[1])
	return errorAt(line, "%s", match[2])
}

// lineOf returns the line of what a path of keys and indexes leads to in YAML or JSON, or of the last step that exists.
func lineOf(text string, path ...string) int {
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) == 0 {
		return 1
	}
	node := document.Content[0]
	for _, step := range path {
		for i, child := range node.Content {
			if node.Kind == yaml.SequenceNode && strconv.Itoa(i) == step {
				node = child
				break
			}
			if node.Kind == yaml.MappingNode && i%2 == 0 && child.Value == step {
				node = node.Content[i+1]
				break
			}
		}
	}
	return node.Line
}
