package schemas

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
)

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
	// The validators walk maps, and some faults are found twice.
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
