package activate

import (
	"context"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/internal/patchset/catalog"
)

// Setup adds the controller to the leader's manager, whose cache must confine
// ControllerRevisions to the catalog's namespace.
func Setup(mgr manager.Manager, sets *catalog.Catalog) error {
	objects, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	seen := &births{}
	return catalog.Controller(mgr, "effect", Changed, predicate.Funcs{CreateFunc: seen.add, DeleteFunc: seen.remove}).
		Watches(&appsv1.ControllerRevision{}, handler.EnqueueRequestsFromMapFunc(setOfRevision), builder.OnlyMetadata).
		Complete(&reconciler{catalog: sets, live: sets.Client, objects: objects, births: seen, status: status.NewWriter(sets.Client, "crlift-effect")})
}

// Changed passes changes of the spec, of its validity and of what is in effect, and the end of a sweep, but not its progress.
var Changed = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return differ(e.ObjectOld.(*v1alpha1.PatchSet), e.ObjectNew.(*v1alpha1.PatchSet))
}}

func differ(before, after *v1alpha1.PatchSet) bool {
	return before.UID != after.UID || before.Generation != after.Generation || catalog.AwaitsReview(before) != catalog.AwaitsReview(after) ||
		!equality.Semantic.DeepEqual(before.Status.InEffect, after.Status.InEffect) || !equality.Semantic.DeepEqual(before.SweptEffect(), after.SweptEffect()) ||
		!equality.Semantic.DeepEqual(before.Condition(v1alpha1.ConditionValid), after.Condition(v1alpha1.ConditionValid))
}

// births keeps the resourceVersion at which the watch first showed each set. By the
// time of a Reconcile, the other controllers may have written its status.
type births struct{ byUID sync.Map }

func (b *births) add(e event.CreateEvent) bool {
	b.byUID.Store(e.Object.GetUID(), e.Object.GetResourceVersion())
	return true
}

func (b *births) remove(e event.DeleteEvent) bool {
	b.byUID.Delete(e.Object.GetUID())
	return true
}

func (b *births) resourceVersion(ps *v1alpha1.PatchSet) string {
	if first, ok := b.byUID.Load(ps.UID); ok {
		return first.(string)
	}
	return ps.ResourceVersion
}

func setOfRevision(_ context.Context, revision client.Object) []reconcile.Request {
	name := revision.GetAnnotations()[catalog.SetAnnotation]
	if name == "" {
		return nil
	}
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: name}}}
}
