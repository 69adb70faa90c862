package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/testenv"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/test/harness"
	"github.com/crlift/crlift/webhook"
)

// embed starts a replica that competes with the fixture's others for the lead.
func (f *fixture) embed(spec string) *harness.Operator {
	o := cluster.NewOperator(f, harness.Files(f.patchSetYAML(spec), f.crd()))
	o.Lease = f.group
	o.Start()
	f.Cleanup(func() { o.Unroute(f.name) })
	return o
}

// once sends a create, or a merge patch of the named object, without client-go's retries.
func (f *fixture) once(name, manifest string, dryRun bool) error {
	config := dynamic.ConfigFor(cluster.Config)
	c, err := rest.UnversionedRESTClientFor(config)
	must(f, err)
	body, err := f.parse(manifest).MarshalJSON()
	must(f, err)
	request := c.Post()
	if name != "" {
		request = c.Patch(types.MergePatchType)
	}
	if dryRun {
		request.Param("dryRun", "All")
	}
	return request.AbsPath("/apis", f.group, "v1/namespaces/default/widgets", name).Body(body).MaxRetries(0).Do(f.Context()).Error()
}

func retryable(err error) error {
	if _, delayed := apierrors.SuggestsClientDelay(err); !delayed || !apierrors.IsServiceUnavailable(err) {
		return fmt.Errorf("want a retryable denial, got: %w", err)
	}
	return nil
}

// awaitRetry waits until a create with a stamp is denied as retryable, for a cause.
func (f *fixture) awaitRetry(stamp, cause string) {
	f.Helper()
	testenv.Eventually(f, func() error {
		err := f.once("", f.widget("probe", stamp, "{}"), true)
		if err != nil && !strings.Contains(err.Error(), cause) {
			return err
		}
		return retryable(err)
	})
}

// awaitStamp waits until new objects get a stamp, or none.
func (f *fixture) awaitStamp(stamp string) {
	f.Helper()
	testenv.Eventually(f, func() error {
		probe := f.parse(f.widget("probe", "", "{}"))
		return errors.Join(f.client.Create(f.Context(), probe, client.DryRunAll), f.differs(probe, stamp, "{}"))
	})
}

// takeOver replaces a replica, if there is one, and waits for the new one to report a reason.
func (f *fixture) takeOver(old *harness.Operator, spec, reason string) *harness.Operator {
	f.Helper()
	o := f.embed(spec)
	o.Route(f.name, "v1")
	if old != nil {
		old.Stop()
	}
	o.Await(reason)
	return o
}

func TestEmbeddedRollingUpdate(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	leader := f.embed(v1)
	leader.Route(f.name, "v1")
	leader.Await(v1alpha1.ConditionReady)
	f.awaitStamp("1.0.0")
	f.create("old", "", `{count: 2}`)

	// While the old version leads, a write means the same to both, and none may need the new one.
	next := f.embed(v2)
	next.Route(f.name, "v1")
	f.awaitRetry("2.0.0", "has not taken effect yet")
	must(t, f.patch("old", `{spec: {count: 3}}`))
	f.expect("old", "1.0.0", `{count: 3}`)
	f.create("new", "", `{count: 5}`)
	f.expect("new", "1.0.0", `{count: 5}`)
	must(t, retryable(f.once("new", `{metadata: {annotations: {crlift.dev/version: 2.0.0}}}`, false)))

	leader.Route(f.name, "v1")
	f.awaitRetry("2.0.0", "reached a replica of 1.0.0")
	if err := f.once("", f.widget("typo", "9.0.0", "{}"), false); !apierrors.IsForbidden(err) {
		t.Errorf("a stamp that no replica serves: %v", err)
	}

	// Once the new version is in effect, an old replica would give a new object the wrong stamp.
	next.Route(f.name, "v1")
	leader.Stop()
	expectEqual(t, "objects", next.Await(v1alpha1.ConditionReady).Current, 2)
	f.expect("old", "2.0.0", `{count: 6}`)
	f.expect("new", "2.0.0", `{count: 10}`)
	follower := f.embed(v1)
	follower.Route(f.name, "v1")
	f.awaitRetry("", "reached a replica of 1.0.0")
	must(t, retryable(f.once("new", `{spec: {count: 6}}`, false)))
	must(t, f.once("new", `{metadata: {finalizers: []}}`, false))

	// It does not roll back unless a set allows that.
	next.Stop()
	if p := follower.Await(v1alpha1.ReasonCheckFailed); !strings.Contains(p.Message, "onDowngrade: Restore") {
		t.Errorf("the progress is %+v", p)
	}
	f.expect("old", "2.0.0", `{count: 6}`)
}

func TestEmbeddedWaitsForItsCRD(t *testing.T) {
	t.Parallel()
	f := bareFixture(t)
	f.installCRD("replicas:", "copies:")
	f.create("w", "", `{size: 3}`)
	o := f.embed(v2)
	o.Route(f.name, "v1")
	o.Await(v1alpha1.ReasonCheckFailed)
	f.awaitRetry("", "has not begun")
	must(t, f.patch("w", `{spec: {size: 4}}`))
	f.expect("w", "", `{size: 4}`)

	f.installCRD()
	o.Await(v1alpha1.ConditionReady)
	f.expect("w", "2.0.0", `{scale: {replicas: 4}}`)
}

func TestEmbeddedBootCheck(t *testing.T) {
	t.Parallel()
	f := bareFixture(t)
	opts := harness.Files(f.patchSetYAML(strings.Replace(v2, "/spec/size", "/spec/sise", 1)), f.crd())
	mgr, err := manager.New(cluster.Config, manager.Options{Metrics: cluster.NewOperator(t, opts).ManagerOptions().Metrics})
	must(t, err)
	_, err = webhook.Setup(mgr, opts)
	if _, found := errors.AsType[patches.Findings](err); !found {
		t.Errorf("the error is a %T", err)
	}
	expectError(t, err, "patches.yaml:4:", "unknown-path")
	opts.CRDs = "crds/*.yaml"
	_, err = webhook.Setup(mgr, opts)
	expectError(t, err, `no file matches Options.CRDs, which is "crds/*.yaml"`)
}
