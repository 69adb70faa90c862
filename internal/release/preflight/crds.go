package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/internal/patchset/plan"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/apply"
	"github.com/crlift/crlift/internal/release/bridge"
	"github.com/crlift/crlift/schemas"
)

// definition is a CRD that a step applies.
type definition struct {
	plan.CRDs
	step *step
	// during is the CRD that the later steps meet.
	during *schemas.CRD
	// differs is set if that is not the cluster's, so that a dry run of its objects would mislead.
	differs bool
	// failed is set if it is not known what the step would apply, and impossible if there is no bridge.
	failed, impossible bool
}

// checkCRD works out the bridge as the step would, and returns the change to the final CRD.
func (s *step) checkCRD(ctx context.Context, live, final *unstructured.Unstructured) Change {
	d := &definition{CRDs: plan.CRDs{Live: live, Final: final}, step: s}
	_, repeated := s.crds[final.GetName()]
	s.crds[final.GetName()] = d
	change := s.compareCRD(live, final)

	var tried error
	try := func(ctx context.Context, crd *unstructured.Unstructured) error {
		_, _, tried = s.applier(crd).DryRun(ctx, crd)
		return tried
	}
	var err error
	if live == nil {
		err = try(ctx, final)
	} else {
		d.Bridge, err = bridge.To(ctx, s.cluster.Client, live, final, try)
		if err == nil && d.Bridge == nil && !s.status.State.Done() {
			err = bridge.Refusal(ctx, s.cluster.Client, live, final, try)
		}
	}
	if _, impossible := errors.AsType[*bridge.ImpossibleError](err); impossible {
		// An earlier form of the CRD, or an earlier PatchSet, may clear the way.
		f, curable := s.finding(err.Error()), repeated || s.sets[final.GetName()] != nil
		f.Fatal, d.impossible = !curable, !curable
		s.record(f, curable)
	} else if err != nil {
		s.refused(ctx, final, live, err)
	} else if tried != nil && !apierrors.IsInvalid(tried) {
		s.refused(ctx, final, live, tried)
	}
	var notes []string
	if live != nil {
		notes = s.checkVersions(live, final)
	}
	if d.Bridge != nil {
		notes = append([]string{"bridged until the last phase"}, notes...)
	}
	change.Note = strings.Join(notes, "; ")
	applied := cmp.Or(d.Bridge, final)
	d.differs = live == nil || !tree.Equal(tree.At(live.Object, versionsPath), tree.At(applied.Object, versionsPath))
	d.during, _ = compile(applied)
	d.failed = err != nil || d.during == nil
	return change
}

var versionsPath = tree.Pointer{"spec", "versions"}

// compareCRD needs no dry run, which the server refuses while a version is still stored.
func (s *step) compareCRD(live, final *unstructured.Unstructured) Change {
	result := s.predict(live, final)
	if live != nil && bridge.DropsWebhook(live, final) {
		unstructured.RemoveNestedField(result.Object, "spec", "conversion")
	}
	if crd, err := typed(result); err == nil {
		apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
		if content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(crd); err == nil {
			result.Object = content
		}
	}
	return compare(live, result)
}

func typed(manifest *unstructured.Unstructured) (*apiextensionsv1.CustomResourceDefinition, error) {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	return crd, runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Object, crd)
}

func compile(manifest *unstructured.Unstructured) (*schemas.CRD, error) {
	crd, err := typed(manifest)
	if err != nil {
		return nil, err
	}
	return schemas.NewCRD(crd)
}

// definitionOf returns the CRD that an earlier step applies for a kind, or nil.
func (c *checker) definitionOf(kind schema.GroupKind) *definition {
	for _, d := range c.crds {
		if d.during != nil && d.during.GroupKind() == kind {
			return d
		}
	}
	return nil
}

// apiVersions returns what the CRDs so far add to a chart's .Capabilities.
func (c *checker) apiVersions() (all []string) {
	for _, d := range c.crds {
		if d.during != nil {
			all = append(all, release.APIVersions(d.Final)...)
		}
	}
	slices.Sort(all)
	return all
}

// validate stands in for the server, which does not have the CRD yet.
func (s *step) validate(ctx context.Context, d *definition, live, obj *unstructured.Unstructured) Change {
	result := s.predict(live, obj)
	version := s.declaring(d.during, obj)
	if version == nil {
		return compare(live, result)
	}
	var old map[string]any
	if live != nil && live.GetAPIVersion() == obj.GetAPIVersion() {
		old, _ = bridge.Prune(version, live.Object)
	}
	result.Object, _ = bridge.Prune(version, result.Object)
	change, faults := compare(live, result), version.Validate(result.Object, old)
	switch {
	case len(faults) == 0:
	case old != nil && len(version.Validate(result.Object, nil)) == 0:
		return s.recreate(ctx, live, obj, change, faults.ToAggregate())
	default:
		// A webhook may complete the object, or convert the stored one.
		s.record(s.finding(fmt.Sprintf("%s is invalid: %v", describe(obj), faults.ToAggregate())), s.changesAdmission || live != nil && old == nil)
	}
	return change
}

// declaring returns the version of crd that serves obj and has all its fields. Else it reports why there is none.
func (s *step) declaring(crd *schemas.CRD, obj *unstructured.Unstructured) *schemas.Version {
	name := obj.GroupVersionKind().Version
	if !slices.Contains(crd.ServedVersions(), name) {
		s.block("%s: CRD %s does not serve version %s", describe(obj), crd.Name(), name)
		return nil
	}
	version, err := crd.Version(name)
	if err != nil {
		return nil
	}
	if unknown := version.Prune(apply.WithoutServerFields(obj).Object); len(unknown) > 0 {
		// The server drops them from a patch, and refuses them in an apply.
		s.record(s.finding(fmt.Sprintf("%s: CRD %s does not declare %s", describe(obj), crd.Name(), strings.Join(unknown, ", "))), s.writer(obj).ClientSide)
		return nil
	}
	return version
}
