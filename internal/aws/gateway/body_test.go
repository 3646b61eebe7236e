package gateway

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestACallMayPauseForAsLongAsItsListenerAllows(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(Impatient(time.Minute, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := &exchange{Gateway: &Gateway{}, http: r}
		if err := x.readBody(w); err != nil || string(x.body) != "early, late" {
			t.Errorf("read %q: %v", x.body, err)
		}
	})))
	defer server.Close()
	rest, late := io.Pipe()
	time.AfterFunc(RequestPause+200*time.Millisecond, func() {
		_, err := io.WriteString(late, "late")
		late.CloseWithError(err)
	})
	response, err := server.Client().Post(server.URL, "", io.MultiReader(strings.NewReader("early, "), rest))
	if err != nil {
		t.Fatal(err)
	}
	_ = response.Body.Close()
}
