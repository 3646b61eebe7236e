package wire

import (
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"
)

const (
	protocolHeader = "Smithy-Protocol"
	cborProtocol   = "rpc-v2-cbor"

	cborArray, cborMap = 4, 5 // major types
	cborEpochTag       = 1
)

var cborDecoder = sync.OnceValues(cbor.DecOptions{
	DupMapKey: cbor.DupMapKeyEnforcedAPF, MaxNestedLevels: maxDepth, MaxArrayElements: maxItems, MaxMapPairs: maxItems,
}.DecMode)

// cborOperation reads the name from a path that ends in /service/NAME/operation/NAME.
func cborOperation(r *http.Request) string {
	parts := strings.Split(r.URL.Path, "/")
	if n := len(parts); r.Method == http.MethodPost && n > 4 && parts[n-4] == "service" && parts[n-2] == "operation" {
		return parts[n-1]
	}
	return ""
}

// parseCBOR reads a body that is empty or one CBOR map.
func parseCBOR(body []byte) (*node, error) {
	root := &node{kind: objectNode}
	if len(body) == 0 {
		return root, nil
	}
	if body[0]>>5 != cborMap {
		return nil, root.refuse(Malformed, "must be a CBOR map")
	}
	mode, err := cborDecoder()
	if err != nil {
		return nil, err
	}
	return root, (&cborParser{mode: mode}).value(root, body)
}

// cborItem is a part of the body. A cbor.RawMessage would be a copy, and so one copy for each level of nesting.
type cborItem []byte

// UnmarshalCBOR keeps the bytes where they are.
func (i *cborItem) UnmarshalCBOR(raw []byte) error {
	*i = raw
	return nil
}

// cborParser decodes one level at a time, so that it can stop at the limit on values.
type cborParser struct {
	mode   cbor.DecMode
	values int
}

func (p *cborParser) value(n *node, raw []byte) error {
	if p.values++; p.values > maxValues {
		return n.refuse(Malformed, "is past the limit of %d values in a request", maxValues)
	}
	var items []cborItem
	var members map[string]cborItem
	var err error
	switch raw[0] >> 5 {
	case cborArray:
		n.kind, err = arrayNode, p.mode.Unmarshal(raw, &items)
	case cborMap:
		n.kind, err = objectNode, p.mode.Unmarshal(raw, &members)
	default:
		err = p.scalar(n, raw)
	}
	if err != nil {
		return n.refuse(Malformed, "is not valid CBOR: %s", clip(err.Error()))
	}
	for _, item := range items {
		if err := p.value(n.add(""), item); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if err := p.value(n.add(name), members[name]); err != nil {
			return err
		}
	}
	return nil
}

func (p *cborParser) scalar(n *node, raw []byte) error {
	const tagType = 6
	unknown := errors.New("the protocol has no such type")
	if raw[0]>>5 == tagType && raw[0] != tagType<<5|cborEpochTag {
		return unknown
	}
	var value any
	if err := p.mode.Unmarshal(raw, &value); err != nil {
		return err
	}
	switch v := value.(type) {
	case nil:
		n.kind = nullNode
	case string:
		n.kind, n.text = stringNode, v
	case []byte:
		n.kind, n.text = stringNode, base64.StdEncoding.EncodeToString(v)
	case bool:
		n.kind, n.text = boolNode, strconv.FormatBool(v)
	case uint64:
		n.kind, n.text = numberNode, strconv.FormatUint(v, 10)
	case int64:
		n.kind, n.text = numberNode, strconv.FormatInt(v, 10)
	case float64:
		n.kind, n.text = numberNode, strconv.FormatFloat(v, 'g', -1, 64)
	case time.Time:
		n.kind, n.text = stringNode, v.UTC().Round(time.Millisecond).Format(time.RFC3339Nano)
	default:
		return unknown
	}
	return nil
}

func renderCBOR(sp *structPlan, v reflect.Value) ([]byte, error) {
	tree, err := cborValue(&plan{kind: structValue, structure: sp}, v)
	if err != nil {
		return nil, err
	}
	return cbor.Marshal(tree)
}

// cborValue gives a value the Go types that the CBOR library writes as the protocol wants.
func cborValue(p *plan, v reflect.Value) (_ any, err error) {
	members := map[string]any{}
	switch p.kind {
	case structValue:
		return members, p.structure.eachField(v, func(p *plan, v reflect.Value) (err error) {
			members[p.name], err = cborValue(p, v)
			return err
		})
	case mapValue:
		for key, value := range v.Seq2() {
			if members[key.String()], err = cborValue(p.elem, indirect(value)); err != nil {
				return nil, err
			}
		}
		return members, nil
	case listValue:
		items := make([]any, v.Len())
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = cborValue(p.elem, indirect(v.Index(i)))
		}
		return items, err
	case timeValue:
		return cbor.Tag{Number: cborEpochTag, Content: float64(v.Interface().(time.Time).UnixMilli()) / 1000}, nil
	case floatValue:
		return v.Float(), nil
	case stringValue, textValue:
		text, err := scalarText(p, v, "")
		return strings.ToValidUTF8(text, "\uFFFD"), err
	}
	return v.Interface(), nil
}

func (f Fault) cborBody() []byte {
	body, _ := cbor.Marshal(map[string]string{"__type": f.Code, "message": strings.ToValidUTF8(f.Message, "\uFFFD")}) // cannot fail for strings
	return body
}
