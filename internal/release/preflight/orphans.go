package preflight

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/patchset/plan"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/bridge"
)

// adoptBridges adds the bridges of an earlier attempt that no step has any more. Each becomes the CRD that it records.
func (c *checker) adoptBridges(ctx context.Context) {
	s := &step{checker: c, status: &v1alpha1.StepStatus{}, shown: &Step{}}
	claimed := release.Claimed(c.Progress.Phases...)
	for _, pending := range c.Progress.Bridges {
		if c.incomplete || claimed.Has(release.CRDRef(pending.Name)) {
			continue
		}
		live, err := c.cluster.CRD(ctx, pending.Name)
		if err != nil {
			s.unread(pending.Name, err, true)
		}
		if live == nil || release.Replaced(c.Progress, live) {
			continue
		}
		if err := s.adoptBridge(live); err != nil {
			s.block("CRD %s: %v", pending.Name, err)
		}
	}
}

func (s *step) adoptBridge(live *unstructured.Unstructured) error {
	during, err := compile(live)
	if err != nil {
		return err
	}
	ends := bridge.EndsOf(during.Definition())
	if ends == nil {
		return bridge.ErrNoEnd
	}
	final, err := bridge.ManifestOf(ends.Final, live)
	if err != nil {
		return err
	}
	s.warn("no step has CRD %s any more, so its bridge becomes the final CRD that it records", live.GetName())
	s.crds[live.GetName()] = &definition{CRDs: plan.CRDs{Live: live, Bridge: live, Final: final}, step: s, during: during}
	return nil
}
