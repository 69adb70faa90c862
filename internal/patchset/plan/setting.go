package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crlift/crlift/internal/release/bridge"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/schemas"
)

// CRDs are the forms that a set's CRD takes.
type CRDs struct {
	// Live is the cluster's, and Final the one that comes with the set, if any.
	Live, Final *unstructured.Unstructured
	// Bridge stands in for Final until the objects are migrated, if it needs one.
	Bridge *unstructured.Unstructured
}

// setting is the cluster as it would be while the objects are migrated.
type setting struct {
	// set is not suspended, and is compiled against the CRD of that time.
	set *patches.Set
	// final is the schema that follows the migration, if that runs under a bridge.
	final *schemas.Version
	// hold is why objects that are behind would not be migrated.
	hold error
	// served is the API version at which the objects can be read now.
	served string
}

func newSetting(set *patches.Set, crds CRDs) (*setting, error) {
	now, live, err := compile(crds.Live)
	if err != nil {
		return nil, err
	}
	next, during, err := compile(cmp.Or(crds.Bridge, crds.Final, crds.Live))
	if err != nil {
		return nil, err
	}
	s, target := &setting{}, set.GroupVersionKind().Version
	if s.served, err = bridge.Showing(now, next, target); errors.As(err, new(*bridge.UnreadableError)) {
		return nil, fmt.Errorf("%w; install the CRD and its conversion webhook, then plan again", err)
	} else if err != nil {
		return nil, err
	}
	// A CRD from before apiextensions.k8s.io/v1 hides nothing, and may have no schema.
	if !now.Spec.PreserveUnknownFields {
		stored, err := live.Version(s.served)
		if crds.Bridge != nil {
			// It also has the fields of the earlier storage versions.
			stored, err = during.Version(target)
		}
		if err != nil {
			return nil, err
		}
		s.hold = set.CheckDroppedFields(stored)
	}
	if crds.Bridge != nil {
		if s.final, err = finalSchema(crds.Final, target); err != nil {
			return nil, err
		}
	}

	object := set.Object()
	spec, _ := object["spec"].(map[string]any)
	delete(spec, "suspend")
	spec["targetAPIVersion"] = target
	file, err := json.Marshal(object)
	if err == nil {
		s.set, err = patches.Load(file, patches.Options{}, during)
	}
	return s, err
}

func compile(obj *unstructured.Unstructured) (*apiextensionsv1.CustomResourceDefinition, *schemas.CRD, error) {
	definition := &apiextensionsv1.CustomResourceDefinition{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, definition); err != nil {
		return nil, nil, fmt.Errorf("CRD %s is malformed: %w", obj.GetName(), err)
	}
	compiled, err := schemas.NewCRD(definition)
	return definition, compiled, err
}

// finalSchema returns the schema that objects of the version target end under, or nil if a webhook decides that.
func finalSchema(final *unstructured.Unstructured, target string) (*schemas.Version, error) {
	_, crd, err := compile(final)
	switch {
	case err != nil:
		return nil, err
	case !crd.HasConversionWebhook():
		return crd.Version(crd.StorageVersion())
	case slices.Contains(crd.Versions(), target):
		return crd.Version(target)
	}
	return nil, nil
}
