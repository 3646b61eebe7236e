package server

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/local"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

// world is a server with two accounts, each of which has one resource of every kind. No machine runs.
type world struct {
	*server
	port            http.Handler
	plan            walkPlan
	targets         []target
	invokers        map[string]*local.Services // by the plan's name of a service
	owner, stranger values
	everyRow        string          // a query for each row of the database as text
	ownersRows      map[string]bool // those that came with the owner's resources
}

func newWorld(t testing.TB) *world {
	w := &world{server: wired(t), plan: readPlan(t), invokers: map[string]*local.Services{}, ownersRows: map[string]bool{}}
	w.port = w.publicHandler()
	for _, service := range w.apis {
		key := service.Name
		if w.invokers[key] != nil {
			key += "v2"
		}
		w.invokers[key] = local.New("test", []api.Service{service})
		for _, op := range service.Operations {
			w.targets = append(w.targets, w.plan.target(key, service, op))
		}
	}
	// The journal and what it feeds record every call, refused or not.
	w.everyRow = strings.Join(storetest.Load(t, w.db, func(tx *store.Tx) ([]string, error) {
		return store.Values[string](tx, `SELECT 'SELECT ''' || t.name || ' '' || ' || group_concat('quote("' || c.name || '")', ' || '' '' || ') || ' FROM ' || t.name
			FROM sqlite_master t, pragma_table_info(t.name) c
			WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*' AND t.name NOT GLOB 'schema_*' AND t.name NOT GLOB 'journal*' GROUP BY t.name`)
	}), " UNION ALL ")

	w.stranger = w.furnish(t, "444455556666", "other")
	before := storetest.Load(t, w.db, w.rows)
	w.owner = w.furnish(t, "777788889999", "owned")
	for _, row := range storetest.Load(t, w.db, w.rows) {
		if !slices.Contains(before, row) {
			w.ownersRows[row] = true
		}
	}
	return w
}

func (w *world) rows(tx *store.Tx) ([]string, error) { return store.Values[string](tx, w.everyRow) }

// furnish makes an account, and runs the plan's setup as its root user.
func (w *world) furnish(t testing.TB, account, prefix string) values {
	var root iam.RootKey
	storetest.Write(t, w.db, func(tx *store.Tx) (err error) {
		root, err = w.iam.CreateAccount(tx, account, w.clock.Now())
		return err
	})
	v := values{"$account": account, "$rootKey": root.AccessKeyID, "$rootSecret": root.Secret}
	for _, name := range w.plan.Names {
		v["$"+name] = prefix + "-" + strings.ToLower(name)
	}
	v["$earlier"], v["$later"] = started.Add(-time.Hour).Format(time.RFC3339), started.Add(time.Hour).Format(time.RFC3339)
	for _, step := range w.plan.Setup {
		for name, text := range step.Set {
			v["$"+name] = v.expand(text)
		}
		for name, text := range step.Base64 {
			v["$"+name] = base64.StdEncoding.EncodeToString([]byte(v.expand(text)))
		}
		switch {
		case step.SQL != "":
			storetest.Write(t, w.db, func(tx *store.Tx) error { return tx.Exec(v.expand(step.SQL)) })
		case step.S3 != nil:
			for _, name := range step.S3 {
				w.s3Succeed(t, name, v)
			}
		case step.Token != "":
			v["$"+step.Token] = w.serviceAccountToken(t, v)
		case step.Call != "":
			w.setUp(t, v, step)
		}
	}
	if t.Failed() {
		t.FailNow()
	}
	return v
}

var started = time.Now().UTC()

func (w *world) setUp(t testing.TB, v values, step setupStep) {
	if step.Run != "" {
		defer background(t.Context(), slices.DeleteFunc(slices.Clone(w.loops), func(loop func(context.Context)) bool {
			return !strings.Contains(runtime.FuncForPC(reflect.ValueOf(loop).Pointer()).Name(), "/"+step.Run+".")
		})...)()
	}
	var got outcome
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		got = w.invoke(t.Context(), v["$rootKey"], step.Call, v.fill(step.With), nil)
		if got.err != nil || step.Until != "" && t.Failed() || time.Now().After(deadline) {
			t.Errorf("%s: setting up with %s: %v", planFile, step.Call, got)
			return
		}
		if strings.Contains(got.reply, step.Until) {
			break
		}
	}
	for name, path := range step.Keep {
		var value any
		check.OK(t, json.Unmarshal([]byte(got.reply), &value))
		for member := range strings.SplitSeq(path, ".") {
			items, _ := value.([]any)
			members, _ := value.(document)
			if i, err := strconv.Atoi(member); err == nil && i < len(items) {
				value = items[i]
			} else {
				value, _ = lookUp(members, member)
			}
		}
		if v["$"+name], _ = value.(string); v["$"+name] == "" {
			t.Errorf("%s: %s gives no %s in %s", planFile, step.Call, path, got.reply)
		}
	}
}

// serviceAccountToken gives the account's cluster a signing key, as its reconciler would, and signs a pod's token for STS.
func (w *world) serviceAccountToken(t testing.TB, v values) string {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	check.OK(t, err)
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	check.OK(t, err)
	storetest.Write(t, w.db, func(tx *store.Tx) (err error) {
		v["$issuer"], err = store.Value[string](tx, "SELECT issuer FROM eks_clusters WHERE name = $1", v["$cluster"])
		return errors.Join(err, tx.Exec(`INSERT INTO eks_signing_keys (cluster_id, serial, private_key, public_key, created_at, replaced_at)
			SELECT id, 9, X'00', $2, 0, 0 FROM eks_clusters WHERE name = $1`, v["$cluster"], public))
	})
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, nil)
	check.OK(t, err)
	token, err := jwt.Signed(signer).Claims(jwt.Claims{
		Issuer: v["$issuer"], Subject: "system:serviceaccount:default:default", Audience: jwt.Audience{"sts.amazonaws.com"},
		IssuedAt: jwt.NewNumericDate(started), Expiry: jwt.NewNumericDate(started.Add(time.Hour)),
	}).Serialize()
	check.OK(t, err)
	return token
}

// outcome is how a call ended.
type outcome struct {
	reply string
	err   error
}

func (o outcome) String() string {
	if refusal, ok := errors.AsType[*api.Error](o.err); ok {
		return refusal.Code.Name + ": " + refusal.Message
	} else if o.err != nil {
		return o.err.Error()
	}
	return o.reply
}

// broke reports whether the gateway would have answered with an internal failure.
func (o outcome) broke() bool {
	_, refusal := errors.AsType[*api.Error](o.err)
	return o.err != nil && !refusal && !errors.Is(o.err, store.ErrBadText)
}

var errUndo = errors.New("the call is undone")

// invoke runs an operation as the holder of a key. A call that succeeds stays only if then is nil or returns nil.
func (w *world) invoke(ctx context.Context, key, name string, in document, then func(*store.Tx) error) outcome {
	service, operation, _ := strings.Cut(name, ":")
	invoker := w.invokers[service]
	if invoker == nil {
		return outcome{err: fmt.Errorf("there is no service %s", service)}
	}
	var reply json.RawMessage
	err := local.Preparing(ctx, func(ctx context.Context) error {
		return w.db.Write(ctx, func(tx *store.Tx) error {
			credential, err := w.iam.Credential(tx, key, "", w.clock.Now())
			if err != nil {
				return err
			}
			c := api.NewCall(tx, w.iam, credential.Principal, testenv.Region, w.clock.Now())
			if err := invoker.Invoke(c, strings.TrimSuffix(service, "v2")+":"+operation, in, &reply); err != nil || then == nil {
				return err
			}
			return then(tx)
		})
	})
	if errors.Is(err, errUndo) {
		err = nil
	}
	return outcome{string(reply), err}
}

// try runs an operation as an account's administrator, and undoes it.
func (w *world) try(ctx context.Context, caller values, g target, in document) outcome {
	return w.invoke(ctx, caller["$adminKey"], g.name, in, func(*store.Tx) error { return errUndo })
}

// touched returns those of the owner's rows that have changed or gone.
func (w *world) touched(tx *store.Tx) (gone []string, err error) {
	rows, err := w.rows(tx)
	slices.Sort(rows)
	for row := range w.ownersRows {
		if _, found := slices.BinarySearch(rows, row); !found {
			gone = append(gone, row)
		}
	}
	return gone, err
}
