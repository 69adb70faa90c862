package preflight

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/access"
	"github.com/crlift/crlift/internal/kube/leftover"
	"github.com/crlift/crlift/internal/patchset/catalog"
	"github.com/crlift/crlift/internal/patchset/plan"
	"github.com/crlift/crlift/internal/release/bridge"
	"github.com/crlift/crlift/patches"
)

// patchSet is a PatchSet that a step applies. Set is nil if it fails its check.
type patchSet struct {
	*patches.Set
	step *step
}

// checkPatchSet checks a set as crlift serve would. It reports whether a dry run can tell more.
func (s *step) checkPatchSet(ctx context.Context, obj *unstructured.Unstructured) bool {
	set := &patchSet{step: s}
	s.sets[obj.GetName()] = set
	d := s.crds[obj.GetName()]
	if d == nil {
		live, err := s.cluster.CRD(ctx, obj.GetName())
		if live == nil {
			s.warn("%s cannot be checked: %v", describe(obj), cmp.Or(err, errors.New("neither the cluster nor an earlier step has its CRD")))
			return true
		}
		d = &definition{CRDs: plan.CRDs{Live: live}}
		d.during, _ = compile(live)
	}
	if d.failed || d.during == nil {
		return false
	}
	if set.Set = s.load(obj, d); set.Set == nil {
		return false
	}
	if set.Suspended() {
		s.block("%s is suspended, so it would never be Migrated", describe(obj))
	}
	if d.differs && !s.status.State.Done() {
		s.checkWriter(ctx, set.Set)
	}
	return !d.differs
}

// checkWriter stands in for the review that a dry run of the set would get.
func (s *step) checkWriter(ctx context.Context, set *patches.Set) {
	needed, err := access.Permissions(s.cluster.Client.RESTMapper(), set.Name(), leftover.Targets(set.AllLeftovers()))
	if err != nil {
		s.warn("the rights for PatchSet %s cannot be checked: %v", set.Name(), err)
	}
	for _, p := range needed {
		if missing := s.lacks(ctx, p.Resource, client.ObjectKey{Namespace: p.Namespace, Name: p.Name}, p.Verb); missing != "" {
			// Fewer rights will do for a kind that is served by then.
			s.record(s.finding(fmt.Sprintf("%s, which the writer of PatchSet %s must", missing, set.Name())), s.grantsRights || p.Resource.Resource == "*")
		}
	}
}

// load returns a PatchSet as it would run under d, or nil if it fails its check.
func (s *step) load(obj *unstructured.Unstructured, d *definition) *patches.Set {
	file, ends := fileOf(obj), d.ends()
	set, findings := bridge.Check(file, d.during, ends)
	if !s.passes(obj, findings) {
		return nil
	}
	if ends != nil {
		if _, err := patches.Load(file, patches.Options{}, ends.Final); errors.As(err, &findings) {
			s.warn("%s fits the bridge, but is invalid under the final CRD: %s", describe(obj), (&catalog.Checked{Findings: findings}).Errors())
		}
	}
	return set
}

// ends returns what crlift serve would find in the bridge's annotation, which may have no room for them.
func (d *definition) ends() *bridge.Ends {
	marked := d.Bridge.DeepCopy()
	if marked == nil || bridge.Mark(marked, d.Live, d.Final) != nil {
		return nil
	}
	// Mark has read it.
	crd, _ := typed(marked)
	return bridge.EndsOf(crd)
}

func isConversion(ref v1alpha1.ObjectReference) bool {
	return ref.Group == v1alpha1.GroupVersion.Group && ref.Kind == "Conversion"
}

// checkConversion checks a Conversion against a CRD that the cluster has yet to get. It reports whether a dry run can tell more.
func (s *step) checkConversion(ctx context.Context, obj *unstructured.Unstructured) bool {
	d := s.crds[obj.GetName()]
	if d == nil || !d.differs {
		return true
	}
	if !d.failed {
		_, findings := patches.CheckConversion(fileOf(obj), patches.Options{}, d.during)
		s.passes(obj, findings)
	}
	s.needOn(ctx, d.Final, "update")
	return false
}

func (s *step) passes(obj *unstructured.Unstructured, findings patches.Findings) bool {
	for _, f := range findings {
		if f.Severity == patches.SeverityError {
			s.block("%s fails its check: %s", describe(obj), catalog.Describe(f))
		}
	}
	return !findings.HasErrors()
}

func fileOf(obj *unstructured.Unstructured) []byte {
	// What was decoded from JSON can be encoded.
	file, _ := json.Marshal(map[string]any{
		"apiVersion": obj.GetAPIVersion(), "kind": obj.GetKind(), "metadata": map[string]any{"name": obj.GetName()}, "spec": obj.Object["spec"],
	})
	return file
}
