package delegate

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

// NotFound refuses a change to a resource that is gone, whether or not another has taken its name.
var NotFound = api.Code{Name: "NotFound", Status: http.StatusNotFound}

// Verify reads the resource that a request names, under the actor's current permission,
// and refuses with NotFound unless it is the very one that has this uid.
func Verify(t resource.Type, r resource.Request, uid string) (resource.State, error) {
	state, err := t.Read(r)
	switch {
	case errors.Is(err, resource.ErrNotFound):
		return state, NotFound.Errorf("The %s %s no longer exists.", t.Name(), r.ID)
	case err == nil && state.UID != uid:
		return state, NotFound.Errorf("The %s %s was deleted. The one that now has its name is another, and is left alone.", t.Name(), r.ID)
	}
	return state, err
}

// Conflict reports whether a service has refused a creation because the name is taken. Each has its own code for that.
func Conflict(refusal *api.Error) bool {
	return slices.ContainsFunc([]string{"AlreadyExists", "Duplicate", "ResourceInUse"}, func(word string) bool { return strings.Contains(refusal.Code.Name, word) })
}
