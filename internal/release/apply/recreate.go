package apply

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crlift/crlift/internal/kube/prune"
)

// CheckRecreate says what would be lost if live were deleted and made anew from a manifest.
func CheckRecreate(manifest, live *unstructured.Unstructured) error {
	if prune.Marked(live) {
		return errors.New("it is marked " + prune.Keep)
	}
	if policy, _, _ := unstructured.NestedString(live.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"); policy == "Delete" {
		return errors.New("its PersistentVolumeClaims would be deleted with it")
	}
	if !isCore(live, "Secret") && !isCore(live, "ConfigMap") {
		return nil
	}
	wanted := keysOf(manifest)
	for _, key := range keysOf(live) {
		if !slices.Contains(wanted, key) && (Injected(live, "f:data", "f:"+key) || Injected(live, "f:binaryData", "f:"+key)) {
			return fmt.Errorf("its key %s is not from a manifest, and would be lost", key)
		}
	}
	return nil
}

// keysOf returns the keys that have a value.
func keysOf(obj *unstructured.Unstructured) []string {
	values := map[string]any{}
	for _, field := range []string{"data", "binaryData", "stringData"} {
		maps.Copy(values, mapAt(obj.Object, field))
	}
	maps.DeleteFunc(values, func(_ string, value any) bool { return value == "" || value == nil })
	return slices.Sorted(maps.Keys(values))
}
