package pullcache

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/blobstore"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestReadersShareOneDownloadWhileItRuns(t *testing.T) {
	o, content := newOrigin(t), strings.Repeat("layer", 100_000)
	d, finish := digest.FromString(content), make(chan struct{})
	o.on(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, "/blobs/") {
			return false
		}
		w.Header().Set("Content-Length", strconv.Itoa(len(content)))
		check.Must(io.WriteString(w, content[:len(content)/2]))
		<-finish
		check.Must(io.WriteString(w, content[len(content)/2:]))
		return true
	})
	c := open(t, o.options(t))
	var readers sync.WaitGroup
	for i := range 8 {
		blob, start := check.Must(c.Blob(t.Context(), Source{Registry: app.Registry, Path: fmt.Sprint("app", i)}, d)), make([]byte, 1000)
		check.Must(io.ReadFull(blob, start)) // although the registry has not finished
		readers.Go(func() {
			rest, err := io.ReadAll(blob)
			if string(start)+string(rest) != content || errors.Join(err, blob.Close()) != nil {
				t.Errorf("read %d more bytes: %v", len(rest), err)
			}
		})
	}
	close(finish)
	readers.Wait()
	if got, err := read(c.Blob(t.Context(), app, d)); got != d || o.count("GET "+d.String()) != 1 {
		t.Errorf("got %s, %v, after %d fetches", got, err, o.count("GET "+d.String()))
	}
}

func TestTagsFollowTheRegistryAndOutliveIt(t *testing.T) {
	o, first, second := newOrigin(t), newImage(), newImage()
	c := open(t, o.options(t))
	o.push("team/app:v1", first)
	wantTag(t, c, app, "v1", digestOf(first))
	wantTag(t, c, app, "v1", digestOf(first))
	if n := o.count("GET v1"); n != 1 {
		t.Errorf("an unchanged tag was fetched %d times", n)
	}
	o.push("team/app:v1", second)
	wantTag(t, c, app, "v1", digestOf(second))
	awaitComplete(t, c)

	answer := func(status int) {
		o.on(func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(status); return true })
	}
	answer(http.StatusNotFound)
	if _, err := c.Manifest(t.Context(), app, "v1"); !errors.Is(err, ErrUnknown) {
		t.Errorf("a deleted tag gave %v", err)
	}
	answer(http.StatusTooManyRequests)
	wantTag(t, c, app, "v1", digestOf(second))
	check.ErrorSays(t, check.ErrorOf(c.Manifest(t.Context(), app, "v2")), "public.test/team/app:v2 is not in the image cache", "429")
	o.Close()
	wantTag(t, c, app, "v1", digestOf(second))
	wantLayers(t, c, app, second)
}

func TestOfflineItServesWhatItHasAndDialsNothing(t *testing.T) {
	o, foreign, native := newOrigin(t), newImage(), newImage()
	index, options := newIndex(foreign, native), o.options(t)
	o.push("team/app:v1", index)
	online := open(t, options)
	wantTag(t, online, app, "v1", digestOf(index)) // as a node that has the layers already
	awaitComplete(t, online)
	online.Close()

	o.on(func(_ http.ResponseWriter, r *http.Request) bool {
		t.Errorf("the registry was asked for %s", r.URL)
		return false
	})
	options.Offline = true
	c := open(t, options)
	wantTag(t, c, app, "v1", digestOf(index))
	wantTag(t, c, app, digestOf(native).String(), digestOf(native))
	wantLayers(t, c, app, native)
	check.ErrorSays(t, check.ErrorOf(c.Manifest(t.Context(), app, "v2")), "public.test/team/app:v2", "--offline", "slipway image load")
	check.ErrorSays(t, check.ErrorOf(c.Blob(t.Context(), app, digestOf(firstLayer(foreign)))), "--offline")
	if images := c.List(); len(images) != 1 || images[0].Name != "public.test/team/app:v1" || images[0].Size < 128<<10 {
		t.Errorf("the list is %+v", images)
	}
}

func TestWrongContentIsNeitherServedWholeNorStored(t *testing.T) {
	o, img := newOrigin(t), newImage()
	options := o.options(t)
	c := open(t, options)
	o.on(func(w http.ResponseWriter, _ *http.Request) bool {
		check.Must(w.Write(check.Must(newImage().RawManifest())))
		return true
	})
	if _, err := read(c.Blob(t.Context(), app, digestOf(firstLayer(img)))); !errors.Is(err, blobstore.ErrWrongDigest) {
		t.Errorf("the blob gave %v", err)
	}
	if _, err := read(c.Manifest(t.Context(), app, digestOf(img).String())); !errors.Is(err, blobstore.ErrWrongDigest) {
		t.Errorf("the manifest gave %v", err)
	}
	check.ErrorSays(t, check.ErrorOf(c.Blob(t.Context(), app, "sha256:..")), "not a SHA-256 digest")
	check.ErrorSays(t, check.ErrorOf(c.Manifest(t.Context(), app, "..")), "not a tag")
	if files := check.Must(filepath.Glob(filepath.Join(options.Dir, "*", "*", "*"))); len(files) > 0 {
		t.Errorf("%v are left", files)
	}
}

// requireLogin makes the origin hand out tokens as Docker Hub does.
func (o *origin) requireLogin(want Login) {
	o.on(func(w http.ResponseWriter, r *http.Request) bool {
		user, password, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/token" && (Login{user, password}) == want:
			check.Must(io.WriteString(w, `{"token":"granted"}`))
		case r.URL.Path == "/token":
			check.Must(io.WriteString(w, `{"token":"anonymous"}`))
		case r.Header.Get("Authorization") == "Bearer granted":
			return false
		default:
			w.Header().Set("WWW-Authenticate", `Bearer realm="`+o.URL+`/token",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
		return true
	})
}

func TestAPodsLoginOpensNothingToOthers(t *testing.T) {
	o, img, owner, other := newOrigin(t), newImage(), app, app
	owner.Login, other.Login = Login{"ann", "right"}, Login{"ann", "wrong"}
	o.push("team/app:v1", img)
	o.requireLogin(owner.Login)
	options := o.options(t)
	c := open(t, options)
	wantTag(t, c, owner, "v1", digestOf(img))
	awaitComplete(t, c)
	wantRefused := func(want error) {
		t.Helper()
		for _, source := range []Source{app, other} {
			for _, err := range []error{check.ErrorOf(c.Manifest(t.Context(), source, "v1")), check.ErrorOf(c.Blob(t.Context(), source, digestOf(firstLayer(img))))} {
				if err == nil || (source == app && !errors.Is(err, want)) {
					t.Errorf("%v got %v", source.Login, err)
				}
			}
		}
	}
	wantRefused(ErrLogin)

	c.Close()
	options.Offline = true
	c = open(t, options)
	wantRefused(ErrLogin)
	wantTag(t, c, owner, "v1", digestOf(img))
	wantLayers(t, c, owner, img)
}

func TestLoginsThatFetchNothingDoNotPileUp(t *testing.T) {
	o, img, owner := newOrigin(t), newImage(), app
	owner.Login = Login{"ann", "right"}
	o.push("team/app:v1", img)
	options := o.options(t)
	c := open(t, options)
	wantTag(t, c, owner, "v1", digestOf(img))
	awaitComplete(t, c)
	c.Close()

	options.Offline = true
	c = open(t, options)
	for i := range 2 * maxEmptyShelves {
		other := Source{app.Registry, app.Path, Login{"ann", fmt.Sprint("wrong", i)}}
		check.ErrorSays(t, check.ErrorOf(c.Manifest(t.Context(), other, "v1")), "--offline")
	}
	if dirs := check.Must(filepath.Glob(filepath.Join(options.Dir, privateDir, "*"))); len(dirs) != maxEmptyShelves+1 || len(c.private) != len(dirs) {
		t.Errorf("%d directories and %d shelves are left", len(dirs), len(c.private))
	}
	wantLayers(t, c, owner, img)
}

func TestTheOperatorsLoginAndMirrorPathServeEveryPod(t *testing.T) {
	o, img, login := newOrigin(t), newImage(), Login{"operator", "secret"}
	o.push("hub/team/app:v1", img)
	o.requireLogin(login)
	options := o.options(t)
	orPanic(options.Registries.add(app.Registry, o.URL+"/hub/", login))
	c := open(t, options)
	wantTag(t, c, app, "v1", digestOf(img))
	wantLayers(t, c, app, img)
}

func TestPruneKeepsWhatRecentImagesNeed(t *testing.T) {
	o, old := newOrigin(t), newImage()
	recent := check.Must(mutate.AppendLayers(newImage(), firstLayer(old)))
	o.push("team/app:old", old)
	o.push("team/app:recent", recent)
	options := o.options(t)
	c := open(t, options)
	wantTag(t, c, app, "old", digestOf(old))
	between := time.Now()
	wantTag(t, c, app, "recent", digestOf(recent))
	awaitComplete(t, c)
	c.running.Wait()
	o.Close()

	removed, freed, err := c.Prune(between)
	if err != nil || len(removed) != 1 || removed[0].Name != "public.test/team/app:old" || freed < 64<<10 || freed > 128<<10 {
		t.Errorf("removed %+v and freed %d: %v", removed, freed, err)
	}
	wantLayers(t, c, app, recent)
	_, _, err = c.Prune(time.Now())
	if files := check.Must(filepath.Glob(filepath.Join(options.Dir, "*", "*", "*"))); err != nil || len(files)+len(c.List()) > 0 {
		t.Errorf("%v and %v are left: %v", files, c.List(), err)
	}
}
