// Package cluster measures crlift serve on a real API server, each figure beside
// its baseline. A benchmark's iteration is one round of all its sides, so
// -benchtime=3x interleaves three. A ratio is taken within each round, and reported
// as the median over the rounds, with its quartiles.
package cluster

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/paging"
	"github.com/crlift/crlift/internal/kube/sweeper"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/test/harness"
)

var (
	objects = flag.Int("objects", 2000, "objects in a sweep")
	many    = flag.Int("many", 100_000, "objects in the large sweep")
)

// entries is how many fields a migration changes, each from 1 to 2.
const entries = 8

// start returns a cluster, and a function that stops it before the benchmark ends.
func start(b *testing.B) (*harness.Cluster, func()) {
	c, err := harness.Start(func(env *envtest.Environment) {
		env.ControlPlane.GetAPIServer().Configure().
			Append("feature-gates", "MutatingAdmissionPolicy=true").
			Append("runtime-config", "admissionregistration.k8s.io/v1beta1=true")
	})
	must(b, err)
	stop := sync.OnceFunc(func() { must(b, c.Stop()) })
	b.Cleanup(stop)
	return c, stop
}

// fleet is a CRD of its own with objects at version 1.0.0.
type fleet struct {
	*testing.B
	*harness.Cluster
	group, name string
	size        int
}

var fleets atomic.Int32

func newFleet(b *testing.B, c *harness.Cluster, size int) *fleet {
	f := &fleet{B: b, Cluster: c, group: fmt.Sprintf("b%d.example.com", fleets.Add(1)), size: size}
	f.name = "widgets." + f.group
	c.Apply(b, fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %s}
spec:
  group: %s
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties: {%s, size: {type: integer}, replicas: {type: integer}, settings: {type: object, additionalProperties: {type: string}},
              items: {type: array, items: {type: object, properties: {name: {type: string}, %s}}}}`,
		f.name, f.group, each(", ", "field%d: {type: integer, minimum: 0}"), repeat(renames, ", ", "old%d: {type: integer}, new%d: {type: integer}")))
	f.parallel(size, func(ctx context.Context, i int) error { return c.Client.Create(ctx, f.object(fmt.Sprintf("w%d", i))) })
	return f
}

// each fills in a template for every entry.
func each(separator, template string) string { return repeat(entries, separator, template) }

func repeat(n int, separator, template string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(template, "%d", fmt.Sprint(i))
	}
	return strings.Join(parts, separator)
}

// object is about 2 KB as stored, with its managedFields.
func (f *fleet) object(name string) *unstructured.Unstructured {
	settings := map[string]any{}
	for i := range 20 {
		settings[fmt.Sprintf("setting-%d", i)] = strings.Repeat("x", 32)
	}
	spec := map[string]any{"settings": settings}
	for i := range entries {
		spec[fmt.Sprintf("field%d", i)] = int64(1)
	}
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": f.group + "/v1", "kind": "Widget", "spec": spec}}
	obj.SetNamespace("default")
	obj.SetName(name)
	obj.SetAnnotations(map[string]string{patches.VersionAnnotation: "1.0.0"})
	return obj
}

func (f *fleet) parallel(n int, work func(context.Context, int) error) {
	group, ctx := errgroup.WithContext(f.Context())
	group.SetLimit(sweeper.DefaultConcurrency)
	for i := range n {
		group.Go(func() error { return work(ctx, i) })
	}
	must(f, group.Wait())
}

func (f *fleet) patchSet(spec string) string {
	return fmt.Sprintf("apiVersion: crlift.dev/v1alpha1\nkind: PatchSet\nmetadata: {name: %s}\nspec: {%s}", f.name, spec)
}

// upgrade times crlift from the write of a new PatchSet, with its check, to Migrated.
func (f *fleet) upgrade() cost {
	f.Apply(f, f.patchSet("version: 1.0.0"))
	ready := f.Await(f, f.name, v1alpha1.ConditionReady, "True")
	events, err := f.Client.Watch(f.Context(), &v1alpha1.PatchSetList{}, client.MatchingFields{"metadata.name": f.name},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: ready.ResourceVersion}})
	must(f, err)
	defer events.Stop()

	stop := measure(f)
	f.Apply(f, f.patchSet("version: 2.0.0, patches: ["+each(", ", `{name: entry%d, semverRange: "<2.0.0", jsonPatch: [`+
		`{op: test, path: /spec/field%d, value: 1}, {op: replace, path: /spec/field%d, value: 2}]}`)+"]"))
	for event := range events.ResultChan() {
		ps, ok := event.Object.(*v1alpha1.PatchSet)
		if !ok {
			f.Fatalf("watching the PatchSet: %v", event.Object)
		} else if ps.Generation == ready.Generation {
			continue
		}
		if c := ps.Condition(v1alpha1.ConditionMigrated); c != nil && c.Status == metav1.ConditionTrue {
			return stop()
		} else if c != nil && c.Reason == v1alpha1.ReasonObjectsFailed {
			f.Fatal(c.Message)
		}
	}
	f.Fatal("the watch of the PatchSet ended")
	return cost{}
}

// drive times what the sweep does, with a patch of the caller's: list the metadata, and patch each object.
func (f *fleet) drive(patch string) cost {
	resource := metadata.NewForConfigOrDie(f.Config).Resource(schema.ParseGroupResource(f.name).WithVersion("v1")).Namespace("default")
	stop := measure(f)
	list, err := resource.List(f.Context(), metav1.ListOptions{})
	must(f, err)
	f.parallel(len(list.Items), func(ctx context.Context, i int) error {
		_, err := resource.Patch(ctx, list.Items[i].Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
		return err
	})
	return stop()
}

// verify fails unless every side has made the same changes.
func (f *fleet) verify() {
	count, widgets := 0, dynamic.NewForConfigOrDie(f.Config).Resource(schema.ParseGroupResource(f.name).WithVersion("v1"))
	_, err := paging.Each(f.Context(), widgets.List, metav1.ListOptions{Limit: 500}, func(obj *unstructured.Unstructured) error {
		count++
		return migrated(obj)
	})
	if must(f, err); count != f.size {
		f.Fatalf("%s has %d objects, want %d", f.name, count, f.size)
	}
}

func migrated(obj *unstructured.Unstructured) error {
	for i := range entries {
		value, _, _ := unstructured.NestedInt64(obj.Object, "spec", fmt.Sprintf("field%d", i))
		if value != 2 || obj.GetAnnotations()[patches.VersionAnnotation] != "2.0.0" {
			return fmt.Errorf("%s is not migrated: %v", obj.GetName(), obj.Object)
		}
	}
	return nil
}

func must(b testing.TB, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
