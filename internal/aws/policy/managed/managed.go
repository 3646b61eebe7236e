// Package managed holds AWS's managed IAM policies. The README beside it names
// their source.
package managed

import (
	"crypto/sha256"
	_ "embed" // for policies.jsonl
	"encoding/base32"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"
)

//go:embed policies.jsonl
var data string

// Policy is the default version of one of AWS's managed policies.
type Policy struct {
	Name, Path, ARN string
	// ID has the form of AWS's and never changes, but is derived from the ARN.
	ID        string
	VersionID string
	// Description is empty: the source does not carry AWS's.
	Description      string
	Created, Updated time.Time

	document string
}

// Document returns the policy's JSON.
func (p Policy) Document() string { return p.document }

// All returns every policy, in order of name.
func All() []Policy { return slices.Clone(load()) }

// Find returns the policy that has exactly this ARN.
func Find(arn string) (Policy, bool) {
	const prefix = "arn:aws:iam::aws:policy/"
	if !strings.HasPrefix(arn, prefix) {
		return Policy{}, false
	}
	all, name := load(), arn[strings.LastIndex(arn, "/")+1:]
	i, found := slices.BinarySearchFunc(all, name, func(p Policy, name string) int { return strings.Compare(p.Name, name) })
	if !found || all[i].ARN != arn {
		return Policy{}, false
	}
	return all[i], true
}

// record is one line of the data.
type record struct {
	ARN, Version     string
	Created, Updated time.Time
	Document         json.RawMessage
}

var load = sync.OnceValue(func() []Policy {
	var all []Policy
	for line := range strings.Lines(data) {
		var r record
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			panic("the embedded policies.jsonl is damaged: " + err.Error())
		}
		all = append(all, r.policy())
	}
	return all
})

func (r record) policy() Policy {
	pathStart, nameStart := strings.Index(r.ARN, "/"), strings.LastIndex(r.ARN, "/")+1
	sum := sha256.Sum256([]byte(r.ARN))
	return Policy{
		Name: r.ARN[nameStart:], Path: r.ARN[pathStart:nameStart], ARN: r.ARN,
		ID:        "ANPA" + base32.StdEncoding.EncodeToString(sum[:])[:17],
		VersionID: r.Version, Created: r.Created, Updated: r.Updated,
		document: string(r.Document),
	}
}
