// Package apply writes one object by server-side apply, and makes up for where
// that differs from what `kubectl apply` or `helm upgrade` would have done to an
// object that is already there.
package apply

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/internal/release"
)

// The field managers of a Release's steps.
const (
	// ManifestManager also signs the patches that clear the way for an apply.
	ManifestManager = "crlift-release"
	// ChartManager is that of the helm command, so that a later `helm upgrade` meets no conflict.
	ChartManager = "helm"
)

// Applier writes objects as one field manager. Only Prepare changes the manifest that it is given.
type Applier struct {
	Client  client.Client
	Manager string
	// Shared leaves earlier installers their fields, since another step has the object too.
	Shared bool
	// TakingOver, if set, sees an object before Prepare takes its fields from their earlier owners.
	TakingOver func(live *unstructured.Unstructured)

	// ClientSide is for Helm 3, which patches an object from its Previous manifest, if any. That would
	// remove no field of an earlier installer, so an object that changes hands is first applied by Prepare.
	ClientSide bool
	Previous   *unstructured.Unstructured
}

// For returns the applier with which a step writes an object. A manifest may add to
// what a chart renders, so steps of the two sorts share an object that both have.
func For(c client.Client, step release.Step, progress v1alpha1.Progress, ref v1alpha1.ObjectReference) Applier {
	a := Applier{Client: c, Manager: ManifestManager}
	if step.Chart != nil {
		a.Manager = ChartManager
	}
	for _, phase := range progress.Phases {
		for _, other := range phase.Steps {
			theirs := other.ChartObjects
			if step.Chart != nil {
				theirs = other.Inventory
			}
			a.Shared = a.Shared || slices.Contains(theirs, ref)
		}
	}
	return a
}

// Apply makes the cluster's object what the manifest says, and returns it.
func (a Applier) Apply(ctx context.Context, manifest *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	obj := WithoutServerFields(manifest)
	if err := a.Prepare(ctx, obj); err != nil {
		return nil, err
	}
	return obj, a.send(ctx, obj)
}

// Prepare readies the cluster's object for being applied, and fills the placeholders in obj.
func (a Applier) Prepare(ctx context.Context, obj *unstructured.Unstructured) error {
	live, err := a.get(ctx, obj)
	if live == nil {
		return err
	}
	keepInjected(obj, live)
	if patch := switchStrategy(obj, live); patch != nil {
		if err := a.patch(ctx, live, types.MergePatchType, patch); err != nil {
			return err
		}
	}
	patch, err := a.takeOver(obj, live)
	if patch != nil {
		if a.TakingOver != nil {
			a.TakingOver(live.DeepCopy())
		}
		err = a.patch(ctx, live, types.JSONPatchType, patch)
	}
	if err != nil || !a.ClientSide || !a.changesHands(obj, live) {
		return err
	}
	return a.send(ctx, WithoutServerFields(obj))
}

// DryRun returns the cluster's object, if there is one, and what Apply would make of it.
func (a Applier) DryRun(ctx context.Context, manifest *unstructured.Unstructured) (live, result *unstructured.Unstructured, err error) {
	if live, err = a.get(ctx, manifest); err != nil {
		return nil, nil, err
	}
	obj := WithoutServerFields(manifest)
	switch {
	case live == nil && a.ClientSide:
		return nil, obj, a.Client.Create(ctx, obj, client.DryRunAll)
	case live == nil:
		return nil, obj, a.send(ctx, obj, client.DryRunAll)
	case !a.ClientSide || a.changesHands(obj, live):
		keepInjected(obj, live)
		prepared := switchStrategy(obj, live) != nil || len(a.predecessors(obj, live)) > 0
		// What Prepare clears away may be all that is invalid.
		if err := a.send(ctx, obj, client.DryRunAll); !prepared || err != nil && !apierrors.IsInvalid(err) {
			return live, obj, err
		}
	}
	if result, err = a.Predict(live, manifest); err != nil {
		return live, nil, err
	}
	return live, result, a.Client.Patch(ctx, result, client.MergeFrom(live), client.DryRunAll, client.FieldOwner(a.Manager))
}

// Changes reports whether applying a manifest would change more than which Release the object is marked for.
func (a Applier) Changes(ctx context.Context, manifest *unstructured.Unstructured) (bool, error) {
	// The mark alone would bring about a takeover.
	a.Shared = true
	live, result, err := a.DryRun(ctx, manifest)
	switch {
	case apierrors.IsInvalid(err):
		return true, nil
	case err != nil || live == nil:
		return true, err
	case live.GetResourceVersion() != result.GetResourceVersion():
		return false, apierrors.NewConflict(schema.GroupResource{Resource: live.GetKind()}, live.GetName(), errors.New("it changed while it was compared"))
	}
	return !equality.Semantic.DeepEqual(essence(live), essence(result)), nil
}

// Drifted reports whether live lacks something that a manifest sets. Its marks and the replicas of an
// autoscaler do not count. Only a dry run can tell for sure: the server rewrites values, such as 1000m to 1.
func (a Applier) Drifted(ctx context.Context, manifest, live *unstructured.Unstructured) (bool, error) {
	obj := WithoutServerFields(manifest)
	keepInjected(obj, live)
	delete(obj.Object, "status")
	if replicas, set, _ := unstructured.NestedFieldNoCopy(live.Object, "spec", "replicas"); set && scaled(live) {
		_ = unstructured.SetNestedField(obj.Object, replicas, "spec", "replicas")
	}
	// A schema with more in it is another schema.
	if release.Contains(live.Object, obj.Object) && (!release.IsCRD(obj) || tree.Equal(mapAt(obj.Object, "spec")["versions"], mapAt(live.Object, "spec")["versions"])) {
		return false, nil
	}
	CopyOwner(obj, live)
	return a.Changes(ctx, obj)
}

// ChangesImmutableField reports whether a manifest is invalid as an update, but valid as a new object.
func (a Applier) ChangesImmutableField(ctx context.Context, manifest *unstructured.Unstructured) bool {
	if _, _, err := a.DryRun(ctx, manifest); !apierrors.IsInvalid(err) {
		return false
	}
	// The server validates a create before it checks quotas and whether the name is taken.
	err := a.Client.Create(ctx, WithoutServerFields(manifest), client.DryRunAll)
	return apierrors.IsAlreadyExists(err) || apierrors.IsForbidden(err)
}

// get returns nil for an object that is absent. A missing right is left for the write to name.
func (a Applier) get(ctx context.Context, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(obj.GroupVersionKind())
	switch err := a.Client.Get(ctx, client.ObjectKeyFromObject(obj), live); {
	case apierrors.IsNotFound(err) || apierrors.IsForbidden(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return live, nil
}

// send replaces obj by the server's reply.
func (a Applier) send(ctx context.Context, obj *unstructured.Unstructured, options ...client.ApplyOption) error {
	options = append(options, client.FieldOwner(a.Manager), client.ForceOwnership)
	return a.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj), options...)
}

func (a Applier) patch(ctx context.Context, live *unstructured.Unstructured, format types.PatchType, patch any) error {
	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return a.Client.Patch(ctx, live, client.RawPatch(format, data), client.FieldOwner(ManifestManager))
}

// WithoutServerFields copies a manifest, less the fields that an export from a cluster carries.
func WithoutServerFields(obj *unstructured.Unstructured) *unstructured.Unstructured {
	obj = obj.DeepCopy()
	for _, field := range []string{"uid", "resourceVersion", "generation", "managedFields", "creationTimestamp"} {
		unstructured.RemoveNestedField(obj.Object, "metadata", field)
	}
	return obj
}

// essence is what two states of an object are compared by.
func essence(obj *unstructured.Unstructured) map[string]any {
	obj = WithoutServerFields(obj)
	delete(obj.Object, "status")
	annotations := obj.GetAnnotations()
	delete(annotations, v1alpha1.ReleaseAnnotation)
	if len(annotations) == 0 {
		annotations = nil
	}
	obj.SetAnnotations(annotations)
	return obj.Object
}
