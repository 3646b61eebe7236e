// Package awsauth reads and edits the aws-auth ConfigMap, which maps IAM principals to Kubernetes users.
package awsauth

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"go.yaml.in/yaml/v3"
)

// Where the ConfigMap is, and its keys.
const (
	Namespace = "kube-system"
	Name      = "aws-auth"

	RolesKey    = "mapRoles"
	UsersKey    = "mapUsers"
	AccountsKey = "mapAccounts"
)

// Mapping is one item of mapRoles or mapUsers, or stands for one of mapAccounts.
type Mapping struct {
	ARN      string
	Username string
	Groups   []string
	Key      string // where it was found
	Line     int
}

// Fault is a mistake in the YAML under one key.
type Fault struct {
	Key     string
	Line    int // within the key's value
	Problem string
}

func (f *Fault) Error() string { return fmt.Sprintf("line %d of %s: %s", f.Line, f.Key, f.Problem) }

// Config is the ConfigMap's content. As on EKS, a key with a fault maps nobody and the others still count.
type Config struct {
	Mappings []Mapping
	Faults   []error
	accounts map[string]int // the line of each
}

// Parse reads a ConfigMap's data.
func Parse(data map[string]string) Config {
	var c Config
	for _, key := range []string{UsersKey, RolesKey} {
		_, mappings, err := parseMappings(key, data[key])
		if err != nil {
			c.Faults = append(c.Faults, err)
		}
		c.Mappings = append(c.Mappings, mappings...)
	}
	var err error
	if c.accounts, err = parseAccounts(data[AccountsKey]); err != nil {
		c.Faults = append(c.Faults, err)
	}
	return c
}

// Find maps a principal by its canonical ARN, which for a role has no path. The last match wins.
func (c Config) Find(canonicalARN, account string) (Mapping, bool) {
	for _, m := range slices.Backward(c.Mappings) {
		if strings.EqualFold(m.ARN, canonicalARN) {
			return m, true
		}
	}
	line, ok := c.accounts[account]
	return Mapping{ARN: canonicalARN, Key: AccountsKey, Line: line}, ok
}

// Accounts returns the ids under mapAccounts, each with its line.
func (c Config) Accounts() map[string]int { return c.accounts }

// Canonical drops the path from a role's ARN, since a session does not tell its role's path.
func Canonical(principalARN string) string {
	parsed, err := arn.Parse(principalARN)
	if err != nil || !strings.HasPrefix(parsed.Resource, "role/") {
		return principalARN
	}
	parsed.Resource = "role/" + path.Base(parsed.Resource)
	return parsed.String()
}

func parseAccounts(text string) (map[string]int, error) {
	list, err := parseList(AccountsKey, text)
	if err != nil {
		return nil, err
	}
	accounts := map[string]int{}
	for _, item := range list.Content {
		// Decoding into a string keeps the leading zeros of an unquoted id.
		var id string
		if item.Decode(&id) != nil {
			return nil, &Fault{AccountsKey, item.Line, "an item must be an account id"}
		}
		accounts[id] = item.Line
	}
	return accounts, nil
}

// parseMappings returns the list's node, and one mapping for each of its items.
func parseMappings(key, text string) (*yaml.Node, []Mapping, error) {
	list, err := parseList(key, text)
	if err != nil {
		return nil, nil, err
	}
	mappings := make([]Mapping, len(list.Content))
	for i, item := range list.Content {
		if mappings[i], err = parseMapping(key, item); err != nil {
			return nil, nil, err
		}
	}
	return list, mappings, nil
}

var arnFields = map[string]string{RolesKey: "rolearn", UsersKey: "userarn"}

func parseMapping(key string, item *yaml.Node) (Mapping, error) {
	var fields map[string]yaml.Node
	if err := item.Decode(&fields); err != nil {
		if item.Kind != yaml.MappingNode {
			return Mapping{}, &Fault{key, item.Line, "an item must have " + arnFields[key] + ", username and groups"}
		}
		return Mapping{}, syntaxFault(key, err)
	}
	m := Mapping{Key: key, Line: item.Line}
	// Of two spellings of one field the later in this order counts, at every reading.
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value := fields[name]
		var err error
		want := "text"
		switch strings.ToLower(name) {
		case arnFields[key]:
			err = value.Decode(&m.ARN)
		case "username":
			err = value.Decode(&m.Username)
		case "groups":
			err, want = value.Decode(&m.Groups), "a list of names"
		}
		if err != nil {
			return Mapping{}, &Fault{key, value.Line, strings.ToLower(name) + " must be " + want}
		}
	}
	return m, nil
}

func parseList(key, text string) (*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(strings.TrimPrefix(text, "\uFEFF")), &document); err != nil {
		return nil, syntaxFault(key, err)
	}
	if len(document.Content) == 0 || document.Content[0].Tag == "!!null" {
		return &yaml.Node{Kind: yaml.SequenceNode}, nil
	}
	list := document.Content[0]
	if list.Kind != yaml.SequenceNode {
		return nil, &Fault{key, list.Line, `it must be a list, with "- " before each item`}
	}
	return list, nil
}

var syntaxLine = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?(.*)`)

func syntaxFault(key string, err error) error {
	message := err.Error()
	if mistyped, ok := errors.AsType[*yaml.TypeError](err); ok {
		message = mistyped.Errors[0]
	}
	parts := syntaxLine.FindStringSubmatch(message)
	// The parser leaves out the number of the first line.
	line, _ := strconv.Atoi(parts[1])
	return &Fault{key, max(line, 1), parts[2]}
}
