package conversion

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/clock"
	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/internal/patchset/catalog"
)

const availabilityInterval = 2 * time.Second

// stages are the conditions that Ready sums up, in the order in which they come true.
var stages = []string{v1alpha1.ConditionValid, v1alpha1.ConditionServing, v1alpha1.ConditionStorageMigrated}

var conditions = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
	Name: "crlift_conversion_condition",
	Help: "1 if a condition is true of a Conversion. Only the leader reports it.",
}, []string{"conversion", "condition"})

// Webhooks are what the controller has the server keep.
type Webhooks interface {
	// Register gives each Conversion its guard, and takes away those of deleted ones.
	Register(ctx context.Context, name string) error
	// Connect makes crlift the conversion webhook of a CRD.
	Connect(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) error
}

type reconciler struct {
	catalog *Catalog
	// client has no cache.
	client   client.Client
	cache    client.Reader
	webhooks Webhooks
	writer   *status.Writer
}

// Setup adds the leader's controller, which starts once the cluster has Conversions.
func Setup(mgr manager.Manager, c *Catalog, webhooks Webhooks) error {
	r := &reconciler{catalog: c, client: c.client, cache: mgr.GetCache(), webhooks: webhooks, writer: status.NewWriter(c.client, "crlift-conversion")}
	ofCRD := func(ctx context.Context, crd client.Object) []reconcile.Request {
		key := client.ObjectKey{Name: crd.GetName()}
		if r.cache.Get(ctx, key, &v1alpha1.Conversion{}) != nil {
			return nil
		}
		return []reconcile.Request{{NamespacedName: key}}
	}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		defer conditions.Reset()
		for {
			// The registration reports the errors.
			if available, _ := c.Available(ctx, r.cache); available {
				break
			}
			if !clock.Sleep(ctx, availabilityInterval) {
				return nil
			}
		}
		err := builder.ControllerManagedBy(mgr).Named("conversion").WithOptions(catalog.ControllerOptions()).
			For(&v1alpha1.Conversion{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			WatchesMetadata(catalog.CRDMetadata(), handler.EnqueueRequestsFromMapFunc(ofCRD)).
			Complete(r)
		if err == nil {
			<-ctx.Done()
		}
		return err
	}))
}

func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	// Not from the cache: a status that lags would start a finished migration again.
	source := &v1alpha1.Conversion{}
	if err := r.client.Get(ctx, req.NamespacedName, source); apierrors.IsNotFound(err) {
		conditions.DeletePartialMatch(prometheus.Labels{"conversion": req.Name})
		return reconcile.Result{}, r.webhooks.Register(ctx, req.Name)
	} else if err != nil {
		return reconcile.Result{}, err
	}
	if err := r.withdrawReady(ctx, source); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	p := &pass{reconciler: r, source: source, status: v1alpha1.ConversionStatus{ObservedGeneration: source.Generation, Storage: source.Status.Storage}}
	again, err := p.run(ctx, r.webhooks.Register(ctx, req.Name))
	if ctx.Err() != nil {
		return reconcile.Result{}, nil //nolint:nilerr // The next leader goes on from the last report.
	}
	if err := errors.Join(err, client.IgnoreNotFound(p.report(ctx))); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

// withdrawReady takes Ready back at once from a Conversion whose CRD has changed. The check of the
// new CRD takes seconds, in which a version that is still in use would seem safe to remove.
func (r *reconciler) withdrawReady(ctx context.Context, source *v1alpha1.Conversion) error {
	was := source.Status
	if was.ObservedGeneration != source.Generation || was.Storage == nil || !meta.IsStatusConditionTrue(was.Conditions, v1alpha1.ConditionReady) {
		return nil
	}
	crd := catalog.CRDMetadata()
	if err := r.cache.Get(ctx, client.ObjectKeyFromObject(source), crd); err != nil || crd.Generation <= was.Storage.CRDGeneration {
		return client.IgnoreNotFound(err)
	}
	p := &pass{reconciler: r, source: source, status: *was.DeepCopy()}
	p.fail(v1alpha1.ConditionStorageMigrated, v1alpha1.ReasonPending, "the CRD has changed")
	return p.report(ctx)
}

// A pass is one reconciliation, which fills in status stage by stage.
type pass struct {
	*reconciler
	source *v1alpha1.Conversion
	status v1alpha1.ConversionStatus
}

func (p *pass) succeed(stage, message string) {
	meta.SetStatusCondition(&p.status.Conditions, status.Condition(stage, true, stage, message))
}

func (p *pass) fail(stage, reason, message string) {
	meta.SetStatusCondition(&p.status.Conditions, status.Condition(stage, false, reason, message))
}

// run returns when to look again without an event, or 0.
func (p *pass) run(ctx context.Context, registration error) (time.Duration, error) {
	entry, err := p.catalog.For(ctx, p.client, p.source)
	if errors.Is(err, ErrNoCRD) {
		p.status.Storage = nil
		p.fail(v1alpha1.ConditionValid, v1alpha1.ReasonCRDNotFound, fmt.Sprintf("CRD %s is not installed", p.source.Name))
		return 0, registration
	} else if err != nil {
		p.fail(v1alpha1.ConditionValid, v1alpha1.ReasonSyncError, err.Error())
		return 0, err
	}
	checked := entry.Check()
	valid := !checked.Findings.HasErrors()
	if valid {
		p.succeed(v1alpha1.ConditionValid, "the rules fit the cluster's CRD")
	} else {
		p.fail(v1alpha1.ConditionValid, v1alpha1.ReasonCheckFailed, checked.Errors())
	}
	serving, err := p.serve(ctx, entry, valid, registration)
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := readCRD(ctx, p.client, p.source.Name, crd); err != nil {
		return 0, err
	}
	p.status.Stranded = Stranded(crd)
	if !valid || !serving {
		return 0, err
	}
	if entry, err = p.catalog.For(ctx, p.client, p.source); err != nil {
		return 0, err
	}
	return p.migrate(ctx, entry, crd)
}

// serve takes a CRD over only with valid rules, but goes on serving one whatever can be served.
func (p *pass) serve(ctx context.Context, entry *Entry, valid bool, registration error) (bool, error) {
	const stage = v1alpha1.ConditionServing
	connected := v1alpha1.CallsCrlift(entry.CRD)
	rules, err := entry.Rules()
	switch {
	case !valid && !connected:
		p.fail(stage, v1alpha1.ReasonCheckFailed, "the CRD is left as it is until the rules are valid")
		return false, nil
	case err != nil:
		p.fail(stage, v1alpha1.ReasonCheckFailed, "the rules cannot be loaded, so no object can be converted; see the Valid condition")
		return false, nil //nolint:nilerr // Only another spec can mend it.
	case !rules.HasSteps() && connected && len(entry.CRD.Spec.Versions) > 1:
		p.fail(stage, v1alpha1.ReasonCheckFailed, "the CRD has crlift convert its versions, but the Conversion has no steps")
		return false, nil
	case !rules.HasSteps():
		p.succeed(stage, "there are no steps, so the CRD's spec.conversion is left as it is")
		return true, nil
	}
	if err = registration; err == nil {
		err = p.webhooks.Connect(ctx, entry.CRD)
	}
	if err != nil {
		p.fail(stage, v1alpha1.ReasonSyncError, err.Error())
		return false, err
	}
	p.succeed(stage, "crlift is the CRD's conversion webhook")
	return true, nil
}

// report writes the status so far. Ready copies the first stage that is not true.
func (p *pass) report(ctx context.Context) error {
	part := p.status
	part.Conditions = nil
	ready := status.Condition(v1alpha1.ConditionReady, true, v1alpha1.ConditionReady, "every version is served, and every object is at the storage version")
	for _, stage := range stages {
		c := status.Condition(stage, false, v1alpha1.ReasonPending, "waiting for the conditions before it")
		if set := meta.FindStatusCondition(p.status.Conditions, stage); set != nil {
			c = *set
		}
		if c.Status != metav1.ConditionTrue && ready.Status == metav1.ConditionTrue {
			ready = status.Condition(v1alpha1.ConditionReady, false, c.Reason, c.Message)
		}
		part.Conditions = append(part.Conditions, c)
	}
	part.Conditions = append(part.Conditions, ready)
	for _, c := range part.Conditions {
		value := 0.0
		if c.Status == metav1.ConditionTrue {
			value = 1
		}
		conditions.WithLabelValues(p.source.Name, c.Type).Set(value)
	}
	return p.writer.Apply(ctx, p.source, part)
}
