package serve

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/conversion"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/internal/kube/access"
)

// checkConversion checks a Conversion and reviews its writer, and keeps one that its CRD depends on.
func (s *server) checkConversion(ctx context.Context, req admission.Request) (warnings []string, _ error) {
	next, content, err := readConversion(req.Object.Raw)
	stored, storedContent, storedErr := readConversion(req.OldObject.Raw)
	if err := errors.Join(err, storedErr); err != nil {
		return nil, err
	}
	if req.Operation == admissionv1.Delete && stored != nil {
		return s.checkDeletion(ctx, stored)
	}
	if next == nil {
		return nil, errors.New("the request holds no Conversion")
	}
	if schema.ParseGroupResource(next.Name).Group == v1alpha1.GroupVersion.Group {
		return nil, denial{errors.New("a Conversion cannot be for one of crlift's own resources")}
	}
	if !s.isSelf(req.UserInfo) {
		if err := asDenial(access.ReviewConversion(ctx, s.client, req.UserInfo, next.Name)); err != nil {
			return nil, err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(content)) {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "spec", "status"}, key) {
			return nil, denial{fmt.Errorf("a Conversion has no field %q; its steps belong in spec", key)}
		}
	}
	if stored != nil && tree.Equal(content["spec"], storedContent["spec"]) {
		// One that no longer fits its CRD can still be labelled.
		return nil, nil
	}
	return s.checkRules(ctx, next)
}

func (s *server) checkRules(ctx context.Context, next *v1alpha1.Conversion) (warnings []string, _ error) {
	crd, err := s.liveCRD(ctx, next.Name)
	if err != nil {
		return nil, err
	}
	entry, err := conversion.NewEntry(next, crd)
	if err != nil {
		return nil, err
	}
	checked := entry.Check()
	if checked.Findings.HasErrors() {
		return nil, denial{fmt.Errorf("the Conversion fails its check:\n%s", checked.Errors())}
	}
	if crd == nil {
		return withFindings([]string{fmt.Sprintf("CRD %s is not installed, so the rules are not checked against it yet; see the Valid condition", next.Name)}, checked), nil
	}
	rules, err := entry.Rules()
	if err != nil {
		return nil, denial{err}
	}
	if stranded := conversion.Stranded(crd); stranded != "" && !rules.HasSteps() {
		return nil, denial{fmt.Errorf("CRD %s needs steps: without them, %s", crd.Name, stranded)}
	}
	return withFindings(nil, checked), nil
}

func (s *server) checkDeletion(ctx context.Context, stored *v1alpha1.Conversion) (warnings []string, _ error) {
	crd, err := s.liveCRD(ctx, stored.Name)
	if crd == nil {
		return nil, err
	}
	stranded := conversion.Stranded(crd)
	switch {
	case stranded == "":
		return nil, nil
	case stored.Annotations[v1alpha1.AllowDeleteAnnotation] == "true":
		return []string{fmt.Sprintf("until CRD %s gets another spec.conversion, %s", crd.Name, stranded)}, nil
	}
	return nil, denial{fmt.Errorf("CRD %s depends on this Conversion: without it, %s. Retire those versions first, or annotate the Conversion with %s=true",
		crd.Name, stranded, v1alpha1.AllowDeleteAnnotation)}
}

// liveCRD returns nil if the CRD is not installed.
func (s *server) liveCRD(ctx context.Context, name string) (*apiextensionsv1.CustomResourceDefinition, error) {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	switch err := s.client.Get(ctx, client.ObjectKey{Name: name}, crd); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading CRD %s: %w", name, err)
	}
	return crd, nil
}

// readConversion returns a Conversion in a request, typed and with its unknown keys.
func readConversion(raw []byte) (_ *v1alpha1.Conversion, content map[string]any, _ error) {
	if len(raw) == 0 {
		return nil, nil, nil
	}
	typed := &v1alpha1.Conversion{}
	if err := errors.Join(json.Unmarshal(raw, typed), json.Unmarshal(raw, &content)); err != nil {
		return nil, nil, denial{fmt.Errorf("reading the Conversion: %w", err)}
	}
	return typed, content, nil
}
