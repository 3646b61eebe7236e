package lifecycle

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"
)

// Grace spares a new untagged image. A client pushes the images of an index before the index, and
// they must survive until it arrives, as they do on AWS, where a policy takes hours to act.
const Grace = 15 * time.Minute

// Image is what a policy knows about one image.
type Image struct {
	Digest  digest.Digest
	Tags    []string
	Pushed  time.Time
	Subject digest.Digest   // the image that it is an artifact of, if any
	Indexes []digest.Digest // those that list it
}

// Expired returns the images to delete. One stays as long as an index that lists it does,
// and an artifact goes with its subject and not before.
func (p Policy) Expired(images []Image, now time.Time) []digest.Digest {
	present := map[digest.Digest]bool{}
	for _, img := range images {
		present[img.Digest] = true
	}
	marked := p.mark(slices.DeleteFunc(slices.Clone(images), func(img Image) bool { return present[img.Subject] }), now)

	var expired []digest.Digest
	gone := map[digest.Digest]bool{}
	for before := -1; len(expired) > before; {
		before = len(expired)
		for _, img := range images {
			needed := slices.ContainsFunc(img.Indexes, func(index digest.Digest) bool { return !gone[index] })
			if !gone[img.Digest] && !needed && (marked[img.Digest] || gone[img.Subject]) {
				gone[img.Digest], expired = true, append(expired, img.Digest)
			}
		}
	}
	return expired
}

// mark lets the first rule that selects an image decide its fate. Later rules still count it.
func (p Policy) mark(images []Image, now time.Time) map[digest.Digest]bool {
	slices.SortFunc(images, func(a, b Image) int { return cmp.Or(b.Pushed.Compare(a.Pushed), cmp.Compare(a.Digest, b.Digest)) })
	marked := map[digest.Digest]bool{}
	for _, r := range p.rules {
		newer := 0
		for _, img := range images {
			if !r.Selection.selects(img.Tags) {
				continue
			}
			if _, decided := marked[img.Digest]; !decided {
				age := now.Sub(img.Pushed)
				marked[img.Digest] = r.Selection.exceeded(newer, age) && (len(img.Tags) > 0 || age >= Grace)
			}
			newer++
		}
	}
	return marked
}

func (s selection) exceeded(newer int, age time.Duration) bool {
	if s.CountType == byCount {
		return newer >= s.CountNumber
	}
	return age.Hours()/24 > float64(s.CountNumber)
}

// selects needs each prefix or pattern to match one of the tags.
func (s selection) selects(tags []string) bool {
	if s.TagStatus == untagged {
		return len(tags) == 0
	}
	for _, prefix := range s.Prefixes {
		if !slices.ContainsFunc(tags, func(tag string) bool { return strings.HasPrefix(tag, prefix) }) {
			return false
		}
	}
	for _, pattern := range s.Patterns {
		if !slices.ContainsFunc(tags, func(tag string) bool { return Matches(pattern, tag) }) {
			return false
		}
	}
	return true
}

// Matches reports whether a tag fits a pattern, in which only * is special.
func Matches(pattern, tag string) bool {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(tag, parts[0])
	if !ok || len(parts) == 1 {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, rest, ok = strings.Cut(rest, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, parts[len(parts)-1])
}
