package bundle

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

//go:embed builtin
var builtin embed.FS

// Catalog holds bundles by name.
type Catalog map[string]*Bundle

// Builtin returns the add-ons that come with Slipway. A test renders their versions, so that no start has to.
func Builtin() (Catalog, error) {
	catalog := Catalog{}
	files, err := fs.Sub(builtin, "builtin")
	if err != nil {
		return nil, err
	}
	refused, err := catalog.add(files, "builtin", func(*Bundle) error { return nil })
	return catalog, errors.Join(append(refused, err)...)
}

// AddDir adds the bundle in each subdirectory of dir, or the one that dir is itself. It returns a
// *FileError for each that it refuses, and fails only if it cannot read dir.
func (c Catalog) AddDir(dir string) (refused []error, err error) {
	return c.add(os.DirFS(dir), dir, (*Bundle).tryVersions)
}

func (c Catalog) add(files fs.FS, root string, try func(*Bundle) error) (refused []error, err error) {
	dirs, err := bundleDirs(files)
	if err != nil {
		return nil, fmt.Errorf("reading the add-on directory %s: %w", root, errors.Unwrap(err))
	}
	for _, dir := range dirs {
		if failure, ok := errors.AsType[*FileError](c.addOne(files, dir, try)); ok {
			failure.File = filepath.Join(root, dir, failure.File)
			refused = append(refused, failure)
		}
	}
	return refused, nil
}

func bundleDirs(files fs.FS) ([]string, error) {
	if _, err := fs.Stat(files, metadataFile); err == nil {
		return []string{"."}, nil
	}
	entries, err := fs.ReadDir(files, ".")
	var dirs []string
	for _, entry := range entries {
		// Stat follows a link to a directory, which the entry does not.
		if info, err := fs.Stat(files, entry.Name()); err == nil && info.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			dirs = append(dirs, entry.Name())
		}
	}
	return dirs, err
}

func (c Catalog) addOne(files fs.FS, dir string, try func(*Bundle) error) error {
	files, err := fs.Sub(files, dir)
	if err != nil {
		return inFile("", err)
	}
	b, err := load(files)
	if err == nil {
		err = try(b)
	}
	if err != nil {
		return err
	}
	if c[b.Name] != nil {
		return readFile(files, metadataFile, func(text string) error {
			return errorAt(lineOf(text, "name"), "there is already an add-on named %s", b.Name)
		})
	}
	c[b.Name] = b
	return nil
}
