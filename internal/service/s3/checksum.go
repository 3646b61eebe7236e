package s3

import (
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/binary"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"strings"
	"sync"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// algorithm is a checksum's name in upper case.
type algorithm string

const defaultAlgorithm algorithm = "CRC64NVME"

const (
	nvmePolynomial = 0x9a6c9329ac4bc9b5
	checksumPrefix = "x-amz-checksum-"

	// How the checksum of an object relates to its parts.
	fullObject = "FULL_OBJECT"
	composite  = "COMPOSITE"
)

var nvmeTable = sync.OnceValue(func() *crc64.Table { return crc64.MakeTable(nvmePolynomial) })

var algorithms = map[algorithm]struct {
	new        func() hash.Hash
	polynomial uint64 // of a CRC, with its bits reversed
}{
	"CRC32":     {func() hash.Hash { return crc32.NewIEEE() }, crc32.IEEE},
	"CRC32C":    {func() hash.Hash { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }, crc32.Castagnoli},
	"CRC64NVME": {func() hash.Hash { return crc64.New(nvmeTable()) }, nvmePolynomial},
	"MD5":       {new: md5.New},
	"SHA1":      {new: sha1.New},
	"SHA256":    {new: sha256.New},
	"SHA512":    {new: sha512.New},
}

func parseAlgorithm(name string) (algorithm, error) {
	a := algorithm(strings.ToUpper(name))
	if _, known := algorithms[a]; !known && a != "" {
		return "", api.NotBuilt("the checksum algorithm %.100s", name)
	}
	return a, nil
}

func (a algorithm) header() string { return checksumPrefix + strings.ToLower(string(a)) }

func encodeSum(sum []byte) string { return base64.StdEncoding.EncodeToString(sum) }

// sentAlgorithm is that of the checksum which the request has in a header or promises in its trailer, if any.
func (r *request) sentAlgorithm() (algorithm, error) {
	names := r.header.Values("X-Amz-Trailer")
	for name := range r.header {
		if name = strings.ToLower(name); strings.HasPrefix(name, checksumPrefix) && name != checksumPrefix+"type" && name != checksumPrefix+"algorithm" {
			names = append(names, name)
		}
	}
	switch len(names) {
	case 0:
		return "", nil
	case 1:
		return parseAlgorithm(strings.TrimPrefix(strings.ToLower(names[0]), checksumPrefix))
	}
	return "", invalidRequest.Errorf("Expecting a single x-amz-checksum- header. Multiple checksum Types are not allowed.")
}

// digest computes a body's ETag and its checksum.
type digest struct {
	algorithm     algorithm
	md5, checksum hash.Hash
	promised      bool // the request has a checksum to compare
}

func newDigest(a algorithm) *digest {
	return &digest{algorithm: a, md5: md5.New(), checksum: algorithms[a].new()}
}

func (d *digest) Write(p []byte) (int, error) {
	d.md5.Write(p)
	return d.checksum.Write(p)
}

// newDigest uses the required algorithm if there is one, and otherwise the sender's.
func (r *request) newDigest(required algorithm) (*digest, error) {
	sent, err := r.sentAlgorithm()
	if err != nil {
		return nil, err
	}
	if required != "" && sent != "" && sent != required {
		return nil, invalidRequest.Errorf("Checksum Type mismatch occurred, expected checksum Type: %s, actual checksum Type: %s", required, sent)
	}
	named, err := parseAlgorithm(r.header.Get("X-Amz-Sdk-Checksum-Algorithm"))
	if err != nil {
		return nil, err
	}
	d := newDigest(cmp.Or(required, sent, named, defaultAlgorithm))
	d.promised = sent != ""
	return d, nil
}

// verify compares a whole body with what its sender said of it.
func (r *request) verify(d *digest) error {
	if sent := r.header.Get("Content-MD5"); sent != "" && sent != encodeSum(d.md5.Sum(nil)) {
		return badDigest.Errorf("The Content-MD5 you specified did not match what we received.")
	}
	name := d.algorithm.header()
	if d.promised && cmp.Or(r.header.Get(name), r.Trailer(name)) != encodeSum(d.checksum.Sum(nil)) {
		return badDigest.Errorf("The %s you specified did not match the calculated checksum.", d.algorithm)
	}
	return nil
}

// joinCRCs returns the CRC of the parts one after another, from their own.
func (a algorithm) joinCRCs(parts []part) []byte {
	size := algorithms[a].new().Size()
	field := crcField{polynomial: algorithms[a].polynomial, one: 1 << (8*size - 1)}
	var whole uint64
	for _, p := range parts {
		// Appending n bytes multiplies what came before by x to the power of 8n.
		for power, n := field.one>>8, p.Size; n > 0; power, n = field.multiply(power, power), n>>1 {
			if n&1 == 1 {
				whole = field.multiply(whole, power)
			}
		}
		whole ^= binary.BigEndian.Uint64(append(make([]byte, 8-size), p.Checksum...))
	}
	return binary.BigEndian.AppendUint64(nil, whole)[8-size:]
}

// crcField is arithmetic modulo a CRC's polynomial, with the constant term in the highest bit.
type crcField struct{ polynomial, one uint64 }

func (f crcField) multiply(a, b uint64) (product uint64) {
	for term := f.one; term != 0; term >>= 1 {
		if a&term != 0 {
			product ^= b
		}
		b = b>>1 ^ f.polynomial*(b&1)
	}
	return product
}
