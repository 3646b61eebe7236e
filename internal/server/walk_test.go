package server

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
)

// The operations come from the server's own list, and their inputs from planFile.
func TestEveryOperationRefusesTheUnsignedTheUnpermittedAndOtherAccounts(t *testing.T) {
	w := newWorld(t)
	for _, g := range w.targets {
		t.Run(g.name, func(t *testing.T) {
			if len(g.unknown) > 0 {
				t.Fatalf("%s has no value for %v", planFile, g.unknown)
			}
			w.requireSignatureAndPermission(t, g)
			w.requireSeparateAccounts(t, g)
		})
	}
	for _, service := range w.apis {
		if service.Raw != nil {
			for _, name := range service.Raw.Operations {
				t.Run("s3:"+name, func(t *testing.T) { w.walkS3(t, name) })
			}
		}
	}
	if gone := storetest.Load(t, w.db, w.touched); len(gone) > 0 {
		t.Errorf("refused calls changed %.200q", gone)
	}
	t.Logf("%d operations besides S3's", len(w.targets))
}

var (
	unsigned  = regexp.MustCompile(`MissingAuthenticationToken`)
	misSigned = regexp.MustCompile(`SignatureDoesNotMatch|InvalidSignature|AuthFailure`)
	denied    = regexp.MustCompile(`AccessDenied|UnauthorizedOperation`)
	unreached = regexp.MustCompile(`(?i)not ?found|no ?such|not ?exist|NonExistent|AccessDenied|Unauthorized|NotImplemented`)
)

func (w *world) requireSignatureAndPermission(t *testing.T, g target) {
	in := w.owner.fill(g.aimed)
	if g.Unsigned {
		// The token stands for the signature, so one that its issuer did not sign must be refused.
		token := w.owner["$webToken"]
		forged := maps.Clone(w.owner)
		forged["$webToken"] = token[:strings.LastIndexByte(token, '.')] + ".AAAA"
		w.requireRefusal(t, "a forged token", serialize(t, g, g.service.Protocol, forged.fill(g.aimed)), "", "", regexp.MustCompile(`InvalidIdentityToken`))
		return
	}
	denial := regexp.MustCompile(fmt.Sprintf(`(?s)(%[1]s).*:%[2]s |:%[2]s .*(%[1]s)`, denied, cmp.Or(g.Asks, strings.TrimSuffix(g.Name(), "Batch"))))
	for _, protocol := range append([]wire.Protocol{g.service.Protocol}, g.service.AlsoSpeaks...) {
		r := serialize(t, g, protocol, in)
		if g.ReadOnly {
			// The gateway may remember the owner's answer, and must give it to none of those who ask next.
			w.send(t, r, w.owner["$rootKey"], w.owner["$rootSecret"])
			status, answer := w.send(t, r, w.stranger["$rootKey"], w.stranger["$rootSecret"])
			if leaked := w.leaks(fmt.Sprint(in), outcome{reply: answer}); status < http.StatusBadRequest && len(leaked) > 0 {
				t.Errorf("another account learnt %v: %.400q", leaked, answer)
			}
		}
		w.requireRefusal(t, "no signature", r, "", "", unsigned)
		w.requireRefusal(t, "the wrong secret", r, w.owner["$rootKey"], w.stranger["$rootSecret"], misSigned)
		if !g.Open {
			w.requireRefusal(t, "no permission", r, w.owner["$nobodyKey"], w.owner["$nobodySecret"], denial)
		}
	}
}

func (w *world) requireRefusal(t *testing.T, what string, r request, key, secret string, want *regexp.Regexp) {
	t.Helper()
	if status, answer := w.send(t, r, key, secret); status < http.StatusBadRequest || !want.MatchString(answer) {
		t.Errorf("a call with %s got %d %.400q", what, status, answer)
	}
}

// requireSeparateAccounts has the stranger send the owner's call, and then its own with one of the owner's resources at a time.
func (w *world) requireSeparateAccounts(t *testing.T, g target) {
	control := w.try(t.Context(), w.owner, g, w.owner.fill(g.aimed))
	foreign := slices.DeleteFunc(variablesOf(g.aimed), func(name string) bool { return w.owner[name] == w.stranger[name] })
	if g.Ends != "" && (control.err == nil || !strings.Contains(control.String(), g.Ends)) {
		t.Fatalf("the owner's call should end with %q: %.400s", g.Ends, control)
	}
	if g.Ends == "" && control.err != nil && (control.broke() || len(foreign) == 0 || unreached.MatchString(control.String())) {
		t.Fatalf("the owner's own call gets nowhere, so %s must give it another input: %.400s", planFile, control)
	}
	sameRefusal := func(got outcome) bool {
		return got.err != nil && control.err != nil && w.anonymous(got.String()) == w.anonymous(control.String())
	}
	// A name means the caller's own resource of that name. An id or an ARN can only mean the owner's.
	harmless := func(name string) bool {
		return slices.Contains(w.plan.Names, name[1:]) || slices.Contains(g.Accepts, name)
	}

	everything := foreign
	if g.Unsigned { // its token says who calls
		everything = slices.DeleteFunc(slices.Clone(foreign), func(name string) bool { return name == "$webToken" })
	}
	switch got := w.intrude(t, g, g.aimed, everything); {
	case got.err == nil && slices.ContainsFunc(foreign, func(name string) bool { return !harmless(name) }):
		t.Errorf("another account, with the owner's %v, was not refused: %.400s", foreign, got)
	case got.err == nil && g.ReadOnly && !g.public && got.reply == control.reply:
		t.Errorf("another account got the owner's answer; if that is no account's, list it as public in %s: %.200s", planFile, got)
	case len(foreign) > 0 && sameRefusal(got):
		t.Errorf("another account is refused just as the owner is, which shows nothing: %.400s", got)
	}
	for i := 0; i < len(foreign) && len(foreign) > 1; i++ {
		got := w.intrude(t, g, g.aimed, foreign[i:i+1])
		if !harmless(foreign[i]) && (got.err == nil || g.Ends == "" && sameRefusal(got)) {
			t.Errorf("another account was not refused for the owner's %s: %.400s", foreign[i], got)
		}
	}
	if len(g.bare) < len(g.aimed) && g.ReadOnly {
		w.intrude(t, g, g.bare, nil)
	}
}

// intrude makes a call as the stranger, with the owner's values for some variables.
// However it ends, it must neither change nor show anything of the owner's.
func (w *world) intrude(t *testing.T, g target, template document, foreign []string) outcome {
	mixed := maps.Clone(w.stranger)
	for _, name := range foreign {
		mixed[name] = w.owner[name]
	}
	in := mixed.fill(template)
	var changed []string
	got := w.invoke(t.Context(), w.stranger["$adminKey"], g.name, in, func(tx *store.Tx) (err error) {
		if !g.ReadOnly {
			if changed, err = w.touched(tx); err != nil {
				return err
			}
		}
		return errUndo
	})
	leaked := slices.DeleteFunc(w.leaks(fmt.Sprint(in), got), func(name string) bool { return slices.Contains(g.Tells, name) })
	if got.broke() || len(changed)+len(leaked) > 0 {
		t.Errorf("another account, with the owner's %v, changed %.200q and learnt %v: %.400s", foreign, changed, leaked, got)
	}
	return got
}

// leaks returns the owner's variables whose values are in an answer and were not in the question.
func (w *world) leaks(question string, answer outcome) (names []string) {
	for name, value := range w.owner {
		asked := value
		if answer.err != nil && strings.HasPrefix(value, "arn:") {
			asked = value[strings.LastIndexAny(value, ":/")+1:] // a denial spells out the ARN of a name
		}
		if value != w.stranger[name] && strings.Contains(answer.String(), value) && !strings.Contains(question, asked) {
			names = append(names, name)
		}
	}
	return names
}

// anonymous blanks out whatever belongs to either account.
func (w *world) anonymous(text string) string {
	all := slices.Concat(slices.Collect(maps.Values(w.owner)), slices.Collect(maps.Values(w.stranger)))
	slices.SortFunc(all, func(a, b string) int { return len(b) - len(a) })
	for _, value := range all {
		text = strings.ReplaceAll(text, value, "_")
	}
	return text
}

// FuzzOperations puts a text in place of one in an operation's sound input. That reaches the small
// parsers inside commands: of ARNs, names, blocks, filters, attributes and tokens.
func FuzzOperations(f *testing.F) {
	w := newWorld(f)
	type place struct {
		target
		index int
	}
	var places []place
	for _, g := range w.targets {
		index := 0
		mapTexts(w.owner.fill(g.aimed), func(text string) any {
			// The account's ids change with each run, so a seed names them by their variables.
			f.Add(uint16(len(places)), w.abstract(text))
			places, index = append(places, place{g, index}), index+1
			return text
		})
	}
	f.Fuzz(func(t *testing.T, choice uint16, text string) {
		at, index := places[int(choice)%len(places)], -1
		in := mapTexts(w.owner.fill(at.aimed), func(sound string) any {
			if index++; index == at.index {
				return w.owner.expand(text)
			}
			return sound
		}).(document)
		if got := w.try(t.Context(), w.owner, at.target, in); got.broke() {
			t.Errorf("%s with %q: %v", at.name, in, got)
		}
	})
}

// abstract undoes the expansion of a text that is one variable, unless that is worth mutating.
func (w *world) abstract(text string) string {
	for name, value := range w.owner {
		if value == text && !strings.HasPrefix(text, "arn:") {
			return name
		}
	}
	return text
}
