package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/bridge"
)

// errReplaced ends the work on the bridges, so that verify can reopen the CRD's step.
var errReplaced = errors.New("someone else has replaced it")

// written returns the record of a CRD, and adds one if there is none.
func (r *run) written(name string) *v1alpha1.WrittenCRD {
	i := slices.IndexFunc(r.progress.CRDs, func(crd v1alpha1.WrittenCRD) bool { return crd.Name == name })
	if i < 0 {
		i, r.progress.CRDs = len(r.progress.CRDs), append(r.progress.CRDs, v1alpha1.WrittenCRD{Name: name})
	}
	return &r.progress.CRDs[i]
}

// remember records the first state of a CRD that is seen after the step has written it.
func (s step) remember(live *unstructured.Unstructured) {
	if !s.Self && s.of.written(live.GetName()).Fields == "" {
		s.of.written(live.GetName()).Fields = release.Fields(live)
	}
}

func (r *run) replaced(live *unstructured.Unstructured) bool {
	return release.Replaced(r.progress, live)
}

// overwrite prepares the record for a write of final, or of its bridge between, and returns the
// bridge to use. A CRD that someone else has put in place hides values, and erases them from each
// object that is written. Those objects are noted, and the bridge must show what is left.
func (s step) overwrite(ctx context.Context, live, between, final *unstructured.Unstructured) *unstructured.Unstructured {
	if s.Self {
		return between
	}
	record := s.of.written(final.GetName())
	if live != nil && s.of.progress.RollingBackFrom != "" {
		record.Defaults = slices.Sorted(slices.Values(release.AddedDefaults(live, final).Insert(record.Defaults...).UnsortedList()))
	}
	if live != nil && s.of.replaced(live) && (release.Fields(final) != record.Fields || !release.KeepsAll(live, final)) {
		record.AtRisk = cmp.Or(s.writtenUnder(ctx, live), record.AtRisk)
		if next := cmp.Or(between, final); release.Fields(next) != record.Fields {
			between = release.Unpruned(next)
		}
	}
	record.Fields = ""
	return between
}

// writtenUnder names the objects that were written under the cluster's CRD as it is now, or returns "".
func (s step) writtenUnder(ctx context.Context, live *unstructured.Unstructured) string {
	var names []string
	err := s.eachStored(ctx, live, release.ReadableVersion(live), func(obj *unstructured.Unstructured) error {
		if release.WrittenUnder(obj, live) {
			names = append(names, nameOf(obj))
		}
		return nil
	})
	switch {
	case err != nil:
		return "objects that cannot be read (" + oneLine(err) + ")"
	case len(names) == 0:
		return ""
	}
	return status.Count(len(names), "object") + ": " + status.List(names, v1alpha1.MaxReports)
}

// takeRisks returns the error that names the objects which may have lost values. A retry goes on past them.
func (r *run) takeRisks() error {
	var errs []error
	for i, crd := range r.progress.CRDs {
		if crd.AtRisk != "" {
			errs = append(errs, fmt.Errorf("someone else replaced the CRD %s, and the API server may have erased the fields that it lacked from %s; "+
				"stop whatever applies that CRD, check the objects, then retry", crd.Name, crd.AtRisk))
			r.progress.CRDs[i].AtRisk = ""
		}
	}
	return errors.Join(errs...)
}

// eachStored visits the objects of a CRD, less those that are being deleted.
func (s step) eachStored(ctx context.Context, crd *unstructured.Unstructured, version string, visit func(*unstructured.Unstructured) error) error {
	return bridge.Stored(ctx, s.of.cluster, crd)(version, func(obj *unstructured.Unstructured) error {
		if obj.GetDeletionTimestamp() != nil {
			return nil
		}
		return visit(obj)
	})
}

// crd returns a CRD of the cluster, or nil.
func (s step) crd(ctx context.Context, name string) (*unstructured.Unstructured, error) {
	crd := &unstructured.Unstructured{}
	crd.SetGroupVersionKind(release.CRDKind.WithVersion("v1"))
	crd.SetName(name)
	return s.get(ctx, crd)
}

func nameOf(obj *unstructured.Unstructured) string {
	return path.Join(obj.GetNamespace(), obj.GetName())
}
