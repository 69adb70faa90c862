package schemas

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/crdserverscheme"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
)

// Version is one API version of a CRD. It treats objects as the API server
// does, and is safe for concurrent use.
type Version struct {
	gvk        schema.GroupVersionKind
	namespaced bool
	hasStatus  bool
	structural *structuralschema.Structural
	scale      *apiextensions.CustomResourceSubresourceScale
	// defaults is the part of structural that leads to a default.
	defaults func() *structuralschema.Structural
	// The strategy compiles the CRD's CEL rules, so it waits until something is validated.
	strategy func() rest.RESTCreateUpdateStrategy
}

func newVersion(crd *CRD, version apiextensionsv1.CustomResourceDefinitionVersion) (*Version, error) {
	if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
		return nil, errors.New("schema.openAPIV3Schema is missing")
	}
	var internal apiextensions.CustomResourceDefinitionVersion
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinitionVersion_To_apiextensions_CustomResourceDefinitionVersion(&version, &internal, nil); err != nil {
		return nil, err
	}
	props := internal.Schema.OpenAPIV3Schema
	structural, err := structuralschema.NewStructural(props)
	if err == nil {
		err = structuralschema.ValidateStructural(nil, structural).ToAggregate()
	}
	if err != nil {
		return nil, fmt.Errorf("the API server would refuse the schema: %w", err)
	}
	if err := defaulting.PruneDefaults(structural); err != nil {
		return nil, err
	}
	validator, _, err := validation.NewSchemaValidator(props)
	if err != nil {
		return nil, err
	}
	var subresources apiextensions.CustomResourceSubresources
	if internal.Subresources != nil {
		subresources = *internal.Subresources
	}
	gvk := crd.groupKind.WithVersion(version.Name)
	return &Version{
		gvk:        gvk,
		namespaced: crd.namespaced,
		hasStatus:  subresources.Status != nil,
		structural: structural,
		scale:      subresources.Scale,
		defaults:   sync.OnceValue(func() *structuralschema.Structural { return onlyDefaults(structural) }),
		strategy: sync.OnceValue(func() rest.RESTCreateUpdateStrategy {
			return customresource.NewStrategy(crdserverscheme.NewUnstructuredObjectTyper(), crd.namespaced, gvk,
				validator, nil, structural, subresources.Status, subresources.Scale, nil)
		}),
	}, nil
}

// GroupVersionKind returns the type of this version's objects.
func (v *Version) GroupVersionKind() schema.GroupVersionKind { return v.gvk }

// Structural returns the schema, which the caller must not change.
func (v *Version) Structural() *structuralschema.Structural { return v.structural }

// ReplicasPath returns the field that a write to /scale sets, or nil if there is no such subresource.
func (v *Version) ReplicasPath() []string {
	if v.scale == nil {
		return nil
	}
	return strings.Split(strings.TrimPrefix(v.scale.SpecReplicasPath, "."), ".")
}

// Prune removes what the server would not store, and returns the paths of the
// undeclared fields among it, in the form spec.listeners[0].port.
func (v *Version) Prune(obj map[string]any) []string {
	pruned := pruning.PruneWithOptions(obj, v.structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(obj, v.structural)
	// Validate reports malformed metadata of an embedded resource.
	_, embedded := objectmeta.CoerceWithOptions(nil, obj, v.structural, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	return append(pruned, embedded...)
}

// Default sets the CRD's defaults in obj.
func (v *Version) Default(obj map[string]any) {
	defaulting.Default(obj, v.defaults())
}

// onlyDefaults returns s without the fields that hold no default, or nil. Defaulting
// goes through every declared field of every map that it visits.
func onlyDefaults(s *structuralschema.Structural) *structuralschema.Structural {
	if s == nil {
		return nil
	}
	part := &structuralschema.Structural{Generic: s.Generic, Items: onlyDefaults(s.Items), Properties: map[string]structuralschema.Structural{}}
	for name, property := range s.Properties {
		if inner := onlyDefaults(&property); inner != nil {
			part.Properties[name] = *inner
		}
	}
	if values := s.AdditionalProperties; values != nil && onlyDefaults(values.Structural) != nil {
		part.AdditionalProperties = values
	}
	if s.Default.Object == nil && part.Items == nil && len(part.Properties) == 0 && part.AdditionalProperties == nil {
		return nil
	}
	return part
}

// Validate returns the reasons for which the server would refuse obj, which
// should be pruned and defaulted: as a create if old is nil, else as an update
// of old, with transition rules and ratcheting. It changes neither. A manifest
// may lack the metadata that the server or kubectl would fill in.
func (v *Version) Validate(obj, old map[string]any) field.ErrorList {
	ctx, strategy := context.Background(), v.strategy()
	request := v.asRequest(obj)
	var errs field.ErrorList
	if old == nil {
		strategy.PrepareForCreate(ctx, request)
		errs = rest.ValidateCreate(ctx, request, strategy)
	} else {
		stored := v.asRequest(old)
		strategy.PrepareForUpdate(ctx, request, stored)
		errs = rest.ValidateUpdate(ctx, request, stored, strategy)
	}
	return distinct(errs)
}

// ValidateWithStatus is Validate for a new object whose status counts too,
// though a create would drop it.
func (v *Version) ValidateWithStatus(obj map[string]any) field.ErrorList {
	return distinct(rest.ValidateCreate(context.Background(), v.asRequest(obj), v.strategy()))
}

// distinct sorts errs and drops repeats: the validators walk maps, and find some faults twice.
func distinct(errs field.ErrorList) field.ErrorList {
	slices.SortFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return slices.CompactFunc(errs, func(a, b *field.Error) bool { return a.Error() == b.Error() })
}

// asRequest copies the top of obj and gives it the metadata of a stored object.
func (v *Version) asRequest(obj map[string]any) *unstructured.Unstructured {
	given, _ := obj["metadata"].(map[string]any)
	prefix, _ := given["generateName"].(string)
	metadata := map[string]any{"name": prefix + "unnamed", "resourceVersion": "1", "generation": int64(1)}
	for _, key := range []string{"name", "generateName", "labels", "annotations"} {
		if value := given[key]; value != nil && value != "" {
			metadata[key] = value
		}
	}
	if v.namespaced {
		metadata["namespace"] = "default"
	}
	request := map[string]any{}
	maps.Copy(request, obj)
	request["metadata"] = metadata
	return &unstructured.Unstructured{Object: request}
}
