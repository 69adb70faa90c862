package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/fluxcd/pkg/ssa"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/versions"
	"github.com/crlift/crlift/internal/kube/prune"
	"github.com/crlift/crlift/internal/release"
)

var (
	configMaps = schema.GroupResource{Resource: "configmaps"}
	namespaces = schema.GroupResource{Resource: "namespaces"}
	secrets    = schema.GroupResource{Resource: "secrets"}
)

// step is a step under check. Its status gains the objects that it would claim.
type step struct {
	*checker
	release.Step
	status *v1alpha1.StepStatus
	shown  *Step

	// previous has the objects of a chart's deployed revision.
	previous map[v1alpha1.ObjectReference]*unstructured.Unstructured
	// clientSide is set for a chart of Helm 3.
	clientSide bool
}

func (s *step) check(ctx context.Context) {
	switch {
	case s.Wait != nil:
		s.checkWait(ctx)
	case s.Chart != nil:
		s.checkChart(ctx)
	default:
		s.checkManifests(ctx)
	}
	if s.status.State.Done() && len(s.shown.Changes) == 0 {
		s.shown.Note = cmp.Or(s.shown.Note, "it has run")
	}
}

func (s *step) checkWait(ctx context.Context) {
	s.shown.Note = "it waits for " + s.Wait.Kind + " objects"
	kind := schema.FromAPIVersionAndKind(s.Wait.APIVersion, s.Wait.Kind)
	mapping, err := prune.Resolve(s.cluster.Client.RESTMapper(), kind)
	if err != nil || s.status.State.Done() || s.definitionOf(kind.GroupKind()) != nil && mapping == nil {
		return
	}
	if mapping == nil {
		s.warn("neither the cluster nor an earlier step defines the kind %s; the step times out unless an operator does", kind.GroupKind())
		return
	}
	key, verb := client.ObjectKey{Name: s.Wait.Name}, "list"
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		key.Namespace = cmp.Or(s.Wait.Namespace, s.Release.Namespace)
	}
	if key.Name != "" {
		verb = "get"
	}
	s.need(ctx, mapping.Resource.GroupResource(), key, verb)
}

func (s *step) checkManifests(ctx context.Context) {
	configMap, key := &corev1.ConfigMap{}, client.ObjectKey{Namespace: s.Release.Namespace, Name: s.Manifests.ConfigMap}
	if i := slices.IndexFunc(s.ConfigMaps, func(c *corev1.ConfigMap) bool { return c.Name == key.Name }); i >= 0 {
		configMap = s.ConfigMaps[i]
		s.need(ctx, configMaps, key, "get")
	} else if err := s.cluster.Client.Get(ctx, key, configMap); err != nil {
		s.unloaded(fmt.Errorf("reading ConfigMap %s: %w", key, err), s.created.Has(key.Name) || s.mayPass(err))
		return
	}
	objects, content, err := release.Unpack(configMap)
	if err != nil {
		s.unloaded(err, false)
		return
	}
	release.Mark(objects, s.Release)
	if s.rechecked() && content != s.status.Content {
		s.reopen("its ConfigMap was edited")
	}
	s.reopenIfUndone(ctx, objects)
	if !s.status.State.Done() {
		// The manifests may have changed since an attempt that was interrupted.
		s.Progress.Leftovers, s.status.Inventory = append(s.Progress.Leftovers, s.status.Inventory...), nil
	}
	s.checkObjects(ctx, objects)
}

func (s *step) checkChart(ctx context.Context) {
	if s.repeatsSelf() {
		s.shown.Note = "the Helm release belongs to the self phase"
		return
	}
	if s.Self && s.status.State.Done() {
		s.reserved.Insert(s.status.ChartObjects...)
		return
	}
	rendered, err := s.Render(ctx, s.Step, s.apiVersions())
	if err != nil {
		s.unloaded(err, s.created.Has(s.Chart.SecretName) || s.grantsRights)
		return
	}
	s.previous, s.clientSide = s.byRef(rendered.Previous), rendered.ClientSide
	if s.Self && (!rendered.Installed || rendered.Deployed != "" && !versions.Lower(rendered.Deployed, s.Chart.Version)) {
		s.shown.Note = "it is not installed, or needs no upgrade"
		s.reserved = s.reserved.Union(sets.KeySet(s.previous))
		return
	}
	if !s.Self {
		release.Mark(rendered.Definitions, s.Release)
	}
	if s.rechecked() && !slices.ContainsFunc(s.steps, func(maker *step) bool { return maker.Digest == rendered.Step }) {
		s.reopen("its Helm release is at another revision")
	}
	s.reopenIfUndone(ctx, slices.Concat(rendered.Definitions, rendered.Previous))
	if !s.status.State.Done() {
		s.checkHelmNamespace(ctx)
	}
	s.checkObjects(ctx, slices.Concat(rendered.Definitions, rendered.Objects))
	if s.Self {
		s.reserved.Insert(s.status.ChartObjects...)
	}
	if !s.status.State.Done() {
		s.checkHooks(ctx, rendered.Hooks)
	}
}

// checkHelmNamespace checks what Helm itself writes: its history, and the namespace if that is missing.
func (s *step) checkHelmNamespace(ctx context.Context) {
	name := s.Chart.Namespace
	s.need(ctx, secrets, client.ObjectKey{Namespace: name}, "create", "update")
	ref, key := v1alpha1.ObjectReference{Kind: "Namespace", Name: name}, client.ObjectKey{Name: name}
	shown := slices.ContainsFunc(s.report.Steps, func(earlier *Step) bool {
		return slices.ContainsFunc(earlier.Changes, func(c Change) bool { return c.Object == ref })
	})
	if !shown && apierrors.IsNotFound(s.cluster.Client.Get(ctx, key, &corev1.Namespace{})) {
		// Helm creates it with a server-side apply.
		s.need(ctx, namespaces, key, "create", "patch")
		s.shown.Changes = append(s.shown.Changes, Change{Object: ref, Action: Create})
	}
	s.created.Insert(name)
}

func (s *step) repeatsSelf() bool {
	return !s.Self && s.Release.Spec.Self != nil && release.Deploys(s.Phases[:1], s.HelmKey())
}

// unloaded reports a step whose objects are not known.
func (s *step) unloaded(err error, curable bool) {
	s.record(s.finding(err.Error()), curable || s.status.State.Done())
	s.shown.Note, s.incomplete = "its objects are not known", true
}

// checkObjects goes through the objects in the order of their step: the definitions first.
func (s *step) checkObjects(ctx context.Context, objects []*unstructured.Unstructured) {
	ctx, cancel := context.WithTimeout(ctx, max(s.Limit(), release.DefaultTimeout))
	defer cancel()
	for _, definitions := range []bool{true, false} {
		stage := slices.DeleteFunc(slices.Clone(objects), func(obj *unstructured.Unstructured) bool {
			return release.IsDefinition(obj) != definitions || !s.place(obj) || !s.Self && s.reserved.Has(release.RefOf(obj))
		})
		stage = release.Distinct(stage)
		sort.Sort(ssa.SortableUnstructureds(stage))
		if !s.claim(stage) {
			return
		}
		for _, obj := range stage {
			s.checkObject(ctx, obj)
		}
	}
}

// claim reports whether the Release's status has room for the objects, beside those of the steps before.
func (s *step) claim(objects []*unstructured.Unstructured) bool {
	err := release.Claim(&s.Progress, s.Step, s.status, objects)
	if err != nil {
		f := s.finding(err.Error())
		f.Fatal, s.incomplete = true, true
		s.record(f, false)
	}
	return err == nil
}

// place gives obj the namespace that its kind calls for, and reports a kind that is not known.
func (s *step) place(obj *unstructured.Unstructured) bool {
	err := s.setNamespace(obj)
	if err != nil {
		// An operator may define its kinds when it starts.
		s.record(s.finding(fmt.Sprintf("%s: %v", describe(obj), err)), !meta.IsNoMatchError(err) || s.runsOperator || s.incomplete)
	}
	return err == nil
}

func (s *step) setNamespace(obj *unstructured.Unstructured) (err error) {
	var namespaced bool
	if d := s.definitionOf(obj.GroupVersionKind().GroupKind()); d != nil {
		namespaced = d.during.Namespaced()
	} else if namespaced, err = s.cluster.Client.IsObjectNamespaced(obj); err != nil {
		return err
	}
	switch {
	case !namespaced:
		obj.SetNamespace("")
	case s.Chart != nil:
		obj.SetNamespace(cmp.Or(obj.GetNamespace(), s.Chart.Namespace))
	default:
		obj.SetNamespace(cmp.Or(obj.GetNamespace(), s.Release.Namespace))
	}
	return nil
}

// byRef returns the objects whose kind is still served.
func (s *step) byRef(objects []*unstructured.Unstructured) map[v1alpha1.ObjectReference]*unstructured.Unstructured {
	served := map[v1alpha1.ObjectReference]*unstructured.Unstructured{}
	for _, obj := range objects {
		if s.setNamespace(obj) == nil {
			served[release.RefOf(obj)] = obj
		}
	}
	return served
}

// get returns the cluster's copy of obj at any version, or nil.
func (c *checker) get(ctx context.Context, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	mapping, err := prune.Resolve(c.cluster.Client.RESTMapper(), obj.GroupVersionKind())
	if mapping == nil {
		return nil, err
	}
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(mapping.GroupVersionKind)
	if err := c.cluster.Client.Get(ctx, client.ObjectKeyFromObject(obj), live); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", describe(obj), err)
	}
	return live, nil
}

func describe(obj *unstructured.Unstructured) string { return release.Describe(release.RefOf(obj)) }
