package cluster

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/crlift/crlift/patches"
)

const (
	writeInterval = 250 * time.Millisecond
	// minRounds are written even if the action is over sooner.
	minRounds = 10
	// One Widget in keepEvery stays, for the sweep to migrate and the writer to read again.
	keepEvery = 10
)

// whileWriting runs an action while a client writes Widgets through an API version.
// A write that fails, gets no stamp or loses its value fails the test.
func (c cluster) whileWriting(apiVersion string, action func()) {
	c.Helper()
	w := &writer{
		apiVersion: apiVersion, kept: map[string]int64{},
		widgets: objects.Resource(schema.GroupVersionResource{Group: "example.com", Version: apiVersion, Resource: "widgets"}).Namespace("widgets"),
	}
	acting, stop := context.WithCancel(c.Context())
	var writing sync.WaitGroup
	writing.Go(func() {
		failures := 0
		for n := int64(0); n < minRounds || acting.Err() == nil; n++ {
			if err := w.round(c.Context(), n); err != nil {
				failures++
				c.Errorf("at %s: %v", time.Now().Format(time.TimeOnly), err)
			}
			time.Sleep(writeInterval)
		}
		for name, replicas := range w.kept {
			if err := w.holds(replicas)(w.widgets.Get(c.Context(), name, metav1.GetOptions{})); err != nil {
				c.Errorf("reading again: %v", err)
			}
		}
		c.Logf("%d writes through %s, %d failed", w.writes, apiVersion, failures)
	})
	defer writing.Wait()
	defer stop()
	action()
}

// writer is a client that knows nothing of crlift. In v1 it keeps to the form of version 1.0.0.
type writer struct {
	widgets    dynamic.ResourceInterface
	apiVersion string
	// writes counts creates and patches.
	writes int
	// kept has the replicas of each Widget that stays.
	kept map[string]int64
}

func (w *writer) round(ctx context.Context, n int64) error {
	field := map[string]string{"v1": "size", "v2": "replicas"}[w.apiVersion]
	w.writes++
	widget, err := w.widgets.Create(ctx, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/" + w.apiVersion, "kind": "Widget",
		"metadata": map[string]any{"generateName": "written-"}, "spec": map[string]any{field: n},
	}}, metav1.CreateOptions{})
	if err := w.holds(n)(widget, err); err != nil {
		return fmt.Errorf("create: %w", err)
	}
	w.writes++
	patch := fmt.Appendf(nil, `{"spec": {%q: %d}}`, field, n+1)
	if err := w.holds(n + 1)(w.widgets.Patch(ctx, widget.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})); err != nil {
		return fmt.Errorf("patch: %w", err)
	}
	if n%keepEvery == 0 {
		w.kept[widget.GetName()] = n + 1
		return nil
	}
	return w.widgets.Delete(ctx, widget.GetName(), metav1.DeleteOptions{})
}

// replicasPath is where a Widget has its replicas, by its API version and stamp.
var replicasPath = map[[2]string]string{
	{"v1", "1.0.0"}: "spec.size",
	{"v1", "2.0.0"}: "spec.scale.replicas",
	{"v2", "2.0.0"}: "spec.replicas",
}

// holds returns a check that an answer is stamped, and has its replicas where that stamp says and nowhere else.
func (w *writer) holds(replicas int64) func(*unstructured.Unstructured, error) error {
	return func(widget *unstructured.Unstructured, err error) error {
		if err != nil {
			return err
		}
		stamp := widget.GetAnnotations()[patches.VersionAnnotation]
		want, stamped := replicasPath[[2]string{w.apiVersion, stamp}]
		if !stamped {
			return fmt.Errorf("%s has the stamp %q", widget.GetName(), stamp)
		}
		for _, path := range replicasPath {
			if got, found, _ := unstructured.NestedInt64(widget.Object, strings.Split(path, ".")...); found != (path == want) || found && got != replicas {
				return fmt.Errorf("%s at %s has the spec %v, want %s = %d", widget.GetName(), stamp, widget.Object["spec"], want, replicas)
			}
		}
		return nil
	}
}
