package resource

import (
	"crypto/rand"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/local"
)

// Declaration is a type whose properties are the struct P.
//
// A field stands for the property of the same name, with Go's initialisms in AWS's spelling: VpcID is VpcId.
// Embedded structs are flattened. A tag of the form `cfn:"Name,option"` renames the field, and `cfn:"-"`
// skips it. The options are required, createOnly (of a top-level property), and name, which marks the
// property that names the resource: it is create-only, and generated if it is missing.
type Declaration[P any] struct {
	Name       string
	Attributes []string
	IAM        bool // it needs a capability
	StackOnly  bool
	MaxName    int      // the length of the longest generated name
	Missing    []string // the codes with which the service says that the resource does not exist
	Busy       []string // the codes with which it refuses a deletion that may soon succeed

	// Replaces, if set, names the changes that need a new resource beyond those of create-only properties.
	Replaces func(old, p P) []string

	// Create returns the identifier.
	Create      func(r *Run, p P) (string, error)
	AfterCreate []Step[P]
	// Read is given the last applied properties if the type is StackOnly.
	Read func(r *Run, p P) (Found[P], error)
	// Update may be nil if every property is create-only, or if AfterUpdate does the work.
	Update      func(r *Run, old, p P) error
	AfterUpdate []Step[P]
	// Delete starts the deletion, which is over when Read no longer finds the resource. It is given what
	// a stack last applied, so that it leaves what others have attached, or else the current properties.
	Delete func(r *Run, p P) error
	// Deleting, if set, runs while the resource lingers, and refuses if its deletion has failed.
	Deleting func(r *Run) error
	List     func(r *Run, parent P) ([]string, error)
}

// Step is a part of a change that may have to wait. It is called, each time in a new transaction,
// until it is done. During a creation, old is zero.
type Step[P any] func(r *Run, old, p P) (done bool, err error)

// Found is what a Declaration's Read returns.
type Found[P any] struct {
	Properties P
	Ref        string // the identifier, if empty
	UID        string // the identifier, if empty
	Attributes Attributes
}

// Attributes are the values for GetAtt: strings, numbers, and lists of strings.
type Attributes map[string]any

// Run is what a Declaration's handlers work with.
type Run struct {
	Request
	// Note is kept between the calls of one Step, and is empty at its first.
	Note     string
	services *local.Services
}

// Do runs an operation such as "ec2:DeleteVpc". Package local says what input may be.
func (r *Run) Do(operation string, input any) error { return r.Get(operation, input, nil) }

// Get runs an operation and fills out from its output.
func (r *Run) Get(operation string, input, out any) error {
	if r.NoEcho {
		return r.services.Discreet().Invoke(r.Call, operation, input, out)
	}
	return r.services.Invoke(r.Call, operation, input, out)
}

// Tags are the stack's tags under a resource's own.
func (r *Run) Tags(own map[string]string) map[string]string { return overlay(r.StackTags, own) }

// TagChanges returns the tags that an update sets and the keys that it removes.
// Tags that others have put on the resource are in neither.
func (r *Run) TagChanges(old, own map[string]string) (set map[string]string, removed []string) {
	return Changes(overlay(r.PreviousStackTags, old), r.Tags(own))
}

// Changes returns the entries that are new or different in next, and the keys that it lacks. Either may be nil.
func Changes[V comparable](previous, next map[string]V) (set map[string]V, removed []string) {
	for key, value := range next {
		if was, ok := previous[key]; !ok || was != value {
			if set == nil {
				set = map[string]V{}
			}
			set[key] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(previous)) {
		if _, ok := next[key]; !ok {
			removed = append(removed, key)
		}
	}
	return set, removed
}

func overlay(under, over map[string]string) map[string]string {
	if len(under)+len(over) == 0 {
		return nil
	}
	all := map[string]string{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}

// NewName makes a name of at most limit characters from the stack's name, the logical id and a random suffix.
func (r *Run) NewName(limit int) string {
	const suffix = 12
	stack, logical := r.StackName, r.LogicalID
	for len(stack)+len(logical)+suffix+2 > limit && stack+logical != "" {
		if len(stack) > len(logical) {
			stack = stack[:len(stack)-1]
		} else {
			logical = logical[:len(logical)-1]
		}
	}
	return strings.TrimLeft(stack+"-"+logical+"-"+rand.Text()[:suffix], "-")
}

// Same reports whether two values of properties say the same. An empty list is the same as none.
func Same[T any](a, b T) bool {
	return reflect.DeepEqual(encode(reflect.ValueOf(&a)), encode(reflect.ValueOf(&b)))
}
