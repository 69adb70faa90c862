package chart

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/apply"
)

// given returns the step's own values.
func (r *Release) given() (map[string]any, error) {
	values := map[string]any{}
	if given := r.ref.Values; given != nil && len(given.Raw) > 0 {
		if err := json.Unmarshal(given.Raw, &values); err != nil {
			return nil, fmt.Errorf("values: %w", err)
		}
	}
	return values, nil
}

// values returns the step's values on top of those that users have set. A null
// stays: Helm's own merge would drop it wherever the revision before had a value.
func (r *Release) values() (map[string]any, error) {
	values, err := r.given()
	if err != nil || r.reused() == nil {
		return values, err
	}
	return commonutil.MergeTables(values, runtime.DeepCopyJSON(r.reused())), nil
}

// reused returns the values that count as set.
func (r *Release) reused() map[string]any {
	current := cmp.Or(r.deployed(), r.failedUserRevision())
	if r.back {
		current = r.previous
	} else if current == nil && r.upgradable() {
		current = r.last()
	}
	if current == nil {
		return nil
	}
	return current.Config
}

// NulledDefaults names the values that were set and are now null, and for which the chart has
// a default. `helm upgrade --reset-then-reuse-values` would bring that default back, this once.
func (r *Release) NulledDefaults(archive Archive) (names []string, err error) {
	chart, err := archive.load()
	if err != nil {
		return nil, err
	}
	given, err := r.given()
	if err != nil {
		return nil, err
	}
	defaults, err := commonutil.CoalesceValues(chart, nil)
	var walk func(at tree.Pointer, value any)
	walk = func(at tree.Pointer, value any) {
		set, _ := tree.Get(r.reused(), at)
		if fallback, _ := tree.Get(defaults.AsMap(), at); value == nil && set != nil && fallback != nil {
			names = append(names, strings.Join(at, "."))
		}
		for _, key := range tree.Keys(value) {
			walk(at.Join(key), tree.Field(value, key))
		}
	}
	walk(nil, given)
	return names, err
}

// Definitions returns the objects under crds/ of a chart and its enabled dependencies.
func (r *Release) Definitions(archive Archive) ([]*unstructured.Unstructured, error) {
	chart, err := archive.load()
	if err != nil {
		return nil, err
	}
	values, err := r.values()
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(chart, values); err != nil {
		return nil, err
	}
	return definitionsOf(chart)
}

// OwnDefinitions returns the objects under crds/ of the last revision. Helm stores no dependencies.
func (r *Release) OwnDefinitions() ([]*unstructured.Unstructured, error) {
	return definitionsOf(r.last().Chart)
}

func definitionsOf(chart *chartv2.Chart) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for _, file := range chart.CRDObjects() {
		found, err := release.Objects(file.File.Data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Filename, err)
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// Render returns what `helm template` would for this cluster, without crds/.
func (r *Release) Render(ctx context.Context, archive Archive) ([]*unstructured.Unstructured, error) {
	revision, err := r.render(ctx, archive, nil)
	if err != nil {
		return nil, err
	}
	return release.Objects([]byte(revision.Manifest))
}

// Objects returns the rendered templates of the last revision, as Helm applies them.
func (r *Release) Objects() ([]*unstructured.Unstructured, error) {
	if !r.Installed() {
		return nil, nil
	}
	resources, err := r.build(r.last().Manifest)
	if err != nil {
		return nil, fmt.Errorf("reading the Helm release %s: %w", r, err)
	}
	return r.markOwned(objectsOf(resources)), nil
}

// markOwned adds what Helm does to each object that it applies.
func (r *Release) markOwned(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	for _, obj := range objects {
		obj.SetLabels(labels.Merge(obj.GetLabels(), map[string]string{"app.kubernetes.io/managed-by": "Helm"}))
		obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), map[string]string{
			apply.HelmNameAnnotation:      r.ref.ReleaseName,
			apply.HelmNamespaceAnnotation: r.ref.Namespace,
		}))
	}
	return objects
}

// Hooks returns the rendered hooks of the last revision.
func (r *Release) Hooks() ([]*unstructured.Unstructured, error) {
	if !r.Installed() {
		return nil, nil
	}
	var objects []*unstructured.Unstructured
	for _, hook := range r.last().Hooks {
		resources, err := r.build(hook.Manifest)
		if err != nil {
			return nil, fmt.Errorf("reading the hook %s: %w", hook.Path, err)
		}
		objects = append(objects, objectsOf(resources)...)
	}
	return objects, nil
}
