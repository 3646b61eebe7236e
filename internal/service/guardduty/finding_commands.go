package guardduty

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// ranked is a finding with its place in an order.
type ranked struct {
	document
	key string
}

func rank(d detector, all []finding, order sortCriteria) ([]ranked, error) {
	result := make([]ranked, len(all))
	for i, f := range all {
		doc, err := f.describe(d)
		if err != nil {
			return nil, err
		}
		result[i] = ranked{doc, order.key(doc)}
	}
	return result, nil
}

type listFindingsInput struct {
	detectorRef
	paging
	FindingCriteria findingCriteria
	SortCriteria    sortCriteria
}

type listFindingsOutput struct {
	FindingIDs []string `wire:",always"`
	NextToken  string
}

func listFindings(c *api.Call, in listFindingsInput) (out listFindingsOutput, err error) {
	d, err := in.open(c, "ListFindings")
	if err != nil {
		return out, err
	}
	listing, err := in.listing(fmt.Sprint("ListFindings/", d.ID, in.SortCriteria))
	if err := cmp.Or(err, in.FindingCriteria.check(), in.SortCriteria.check()); err != nil {
		return out, err
	}
	rows, err := findings.All(c.Tx, "WHERE detector_id = $1", d.ID)
	if err != nil {
		return out, err
	}
	all, err := rank(d, rows, in.SortCriteria)
	if err != nil {
		return out, err
	}
	all = slices.DeleteFunc(all, func(r ranked) bool { return !in.FindingCriteria.selects(r.document) })
	all, out.NextToken, err = api.Page(c.Scope, listing, all, func(r ranked) string { return r.key })
	for _, r := range all {
		out.FindingIDs = append(out.FindingIDs, r.ID)
	}
	return out, err
}

type findingsRef struct {
	detectorRef
	FindingIDs []string
}

// open returns those of the findings that exist.
func (r findingsRef) open(c *api.Call, action string) (d detector, found []finding, err error) {
	if d, err = r.detectorRef.open(c, action); err != nil {
		return d, nil, err
	}
	if len(r.FindingIDs) > maxResults {
		return d, nil, badRequest.Errorf("findingIds has more than %d ids.", maxResults)
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(r.FindingIDs))) {
		f, err := findings.One(c.Tx, "WHERE id = $1 AND detector_id = $2", id, d.ID)
		if err == nil {
			found = append(found, f)
		} else if !errors.Is(err, store.ErrNotFound) {
			return d, nil, err
		}
	}
	return d, found, nil
}

type getFindingsInput struct {
	findingsRef
	SortCriteria sortCriteria
}

type getFindingsOutput struct {
	Findings []document `wire:",always"`
}

func getFindings(c *api.Call, in getFindingsInput) (out getFindingsOutput, err error) {
	d, found, err := in.open(c, "GetFindings")
	if err := cmp.Or(err, in.SortCriteria.check()); err != nil {
		return out, err
	}
	all, err := rank(d, found, in.SortCriteria)
	slices.SortFunc(all, func(a, b ranked) int { return strings.Compare(a.key, b.key) })
	for _, r := range all {
		out.Findings = append(out.Findings, r.document)
	}
	return out, err
}

func archiving(action string, archived bool) func(*api.Call, findingsRef) (api.None, error) {
	return func(c *api.Call, in findingsRef) (out api.None, err error) {
		_, found, err := in.open(c, action)
		for _, f := range found {
			if f.Archived = archived; err == nil {
				err = findings.Update(c.Tx, f)
			}
		}
		return out, err
	}
}
