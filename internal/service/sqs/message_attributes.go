package sqs

import (
	"crypto/md5"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/lazy"
)

type messageAttribute struct {
	DataType    string `wire:",required"`
	StringValue string
	BinaryValue []byte
}

type messageAttributes map[string]messageAttribute

var (
	attributeName = lazy.Regexp(`^[\w\-]+(\.[\w\-]+)*$`)
	numberSyntax  = lazy.Regexp(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
)

func (all messageAttributes) check() error {
	if len(all) > 10 {
		return invalid.Errorf("Number of message attributes [%d] exceeds the allowed maximum [10].", len(all))
	}
	for name, a := range all {
		lower := strings.ToLower(name)
		if len(name) > 256 || !attributeName.MatchString(name) || strings.HasPrefix(lower, "aws.") || strings.HasPrefix(lower, "amazon.") {
			return invalid.Errorf("The message attribute name %.256q is invalid or reserved.", name)
		}
		if !a.valid() {
			return invalid.Errorf("The message attribute %q must have the type String, Number or Binary, and one non-empty value of that type.", name)
		}
	}
	return nil
}

func (a messageAttribute) valid() bool {
	kind, _, _ := strings.Cut(a.DataType, ".")
	if len(a.DataType) > 256 || (a.StringValue == "") == (len(a.BinaryValue) == 0) || !isMessageText(a.StringValue) {
		return false
	}
	return kind == "Binary" && a.StringValue == "" || kind == "String" && a.StringValue != "" || kind == "Number" && numberSyntax.MatchString(a.StringValue)
}

// isMessageText reports whether XML could hold the text, which is SQS's rule in every protocol.
func isMessageText(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
	})
}

func (all messageAttributes) size() (n int) {
	for name, a := range all {
		n += len(name) + len(a.DataType) + len(a.StringValue) + len(a.BinaryValue)
	}
	return n
}

// named returns the attributes that a ReceiveMessage asks for, or nil.
func (all messageAttributes) named(names []string) messageAttributes {
	some := maps.Clone(all)
	maps.DeleteFunc(some, func(name string, _ messageAttribute) bool {
		return !chosen(names, name) && !slices.ContainsFunc(names, func(asked string) bool {
			prefix, wild := strings.CutSuffix(asked, "*")
			return wild && strings.HasPrefix(name, strings.TrimSuffix(prefix, "."))
		})
	})
	if len(some) == 0 {
		return nil
	}
	return some
}

// digest is the checksum by which the SDKs verify attributes, or "" if there are none.
func (all messageAttributes) digest() string {
	if len(all) == 0 {
		return ""
	}
	var encoded []byte
	field := func(text string) {
		encoded = append(binary.BigEndian.AppendUint32(encoded, uint32(len(text))), text...)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		a, transport := all[name], byte(1)
		if a.StringValue == "" {
			transport = 2
		}
		field(name)
		field(a.DataType)
		encoded = append(encoded, transport)
		field(a.StringValue + string(a.BinaryValue))
	}
	return digest(string(encoded))
}

func digest(text string) string {
	sum := md5.Sum([]byte(text))
	return hex.EncodeToString(sum[:])
}
