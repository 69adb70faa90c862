package sweeper

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/patches"
)

// FieldManager names the sweep in its patches. Being empty, they own nothing.
const FieldManager = "crlift-sweep"

// ErrSuspended is the Hold of a set with spec.suspend.
var ErrSuspended = errors.New("the PatchSet is suspended")

// Job is the sweep of one version of a set.
type Job struct {
	Limits
	Set *patches.Set
	// Hold, if not nil, is why the objects are only counted.
	Hold error
	// Write returns what the webhook asks Set about an update.
	Write func(object, stored map[string]any) patches.Write
	// HasConversion reports whether crlift has rules between the CRD's API versions.
	HasConversion func(context.Context) (bool, error)
	// Register, if not nil, returns once the webhooks for this version are stored.
	Register func(context.Context) error
	// WhyNotCalled says what may keep an object from the webhook, or "".
	WhyNotCalled func(context.Context) string
	// Changed announces new progress. It must not block.
	Changed func()
}

// Start sweeps until ctx ends. It takes over what the status of ps says of the job's version.
func Start(ctx context.Context, c cluster.Cluster, job Job, ps *v1alpha1.PatchSet) (*Sweeper, error) {
	s := &Sweeper{job: job, client: c.GetClient(), reader: c.GetAPIReader(), pacer: newPacer(job.Limits), tracker: newTracker(job.Set.Current)}
	config, paced := rest.CopyConfig(c.GetConfig()), *c.GetHTTPClient()
	config.WarningHandlerWithContext, config.QPS, config.RateLimiter = warningCollector{}, -1, nil
	paced.Transport = pacedTransport{cmp.Or(paced.Transport, http.DefaultTransport), s.pacer}
	partial, err := metadata.NewForConfigAndClient(config, &paced)
	if err != nil {
		return nil, err
	}
	whole, err := dynamic.NewForConfigAndClient(config, &paced)
	if err != nil {
		return nil, err
	}
	s.resource = schema.ParseGroupResource(job.Set.Name()).WithVersion(job.Set.GroupVersionKind().Version)
	s.metadata, s.objects = partial.Resource(s.resource), whole

	if reported := ps.Status.Migration; reported != nil && reported.Version == job.Set.Version() {
		last := ps.Condition(v1alpha1.ConditionMigrated)
		s.warnings, s.resumed = slices.Clone(reported.Warnings), last != nil && last.Reason == v1alpha1.ReasonObjectsFailed
	}
	go s.run(ctx)
	return s, nil
}

// Progress returns the Migrated condition and the counts. Each is nil until it is known.
func (s *Sweeper) Progress() (condition *metav1.Condition, counts *v1alpha1.Migration) {
	t := s.snapshot.Load()
	if t == nil {
		return nil, nil
	}
	if t.listed {
		counts = t.migration(s.job.Set.Version())
	}
	return new(progress(t, s.job.Set.Version(), cmp.Or(s.job.Hold, t.hold))), counts
}
