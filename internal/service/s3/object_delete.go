package s3

import (
	"errors"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

const maxDeletes = 1000

func (r *request) deleteObject() error {
	return r.noContent(r.write("s3:DeleteObject", func(c *api.Call, b bucket) error { return remove(c, b.Name, r.key) }))
}

type deletion struct {
	Objects []struct {
		Key    string
		Others []element `xml:",any"`
	} `xml:"Object"`
	Quiet bool
}

type deletionResult struct {
	Deleted []outcome
	Errors  []outcome `xml:"Error"`
}

type outcome struct {
	Key           string
	Code, Message string `xml:",omitempty"`
}

func (in deletion) check() error {
	if len(in.Objects) == 0 || len(in.Objects) > maxDeletes {
		return malformedXML.Errorf("A request deletes from 1 to %d objects, not %d.", maxDeletes, len(in.Objects))
	}
	for _, o := range in.Objects {
		if o.Key == "" {
			return malformedXML.Errorf("Each object needs a key.")
		}
		if err := errors.Join(checkKey(o.Key), refuseElements(o.Others)); err != nil {
			return err
		}
	}
	return nil
}

func (r *request) deleteObjects() error {
	var in deletion
	if err := r.readXML(&in); err != nil {
		return err
	}
	if err := in.check(); err != nil {
		return err
	}
	var out deletionResult
	err := r.Write(func(c *api.Call) (err error) {
		out, err = r.deleteEach(c, in)
		return err
	})
	if err != nil {
		return err
	}
	return r.reply("DeleteResult", out)
}

func (r *request) deleteEach(c *api.Call, in deletion) (out deletionResult, err error) {
	b, err := r.find(c)
	if err != nil {
		return out, err
	}
	for _, o := range in.Objects {
		err := r.permit(c, b, "s3:DeleteObject", o.Key, r.conditionKeys()...)
		if err == nil {
			err = remove(c, b.Name, o.Key)
		}
		if refusal, ok := errors.AsType[*api.Error](err); ok {
			out.Errors = append(out.Errors, outcome{o.Key, refusal.Code.Name, refusal.Message})
		} else if err != nil {
			return out, err
		} else if !in.Quiet {
			out.Deleted = append(out.Deleted, outcome{Key: o.Key})
		}
	}
	return out, nil
}
