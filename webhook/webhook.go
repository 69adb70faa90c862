// Package webhook stamps, migrates and guards custom resources at admission, in
// any controller-runtime manager.
//
// A change made at admission belongs to no field manager, so the owner of a
// migrated field meets no conflict at its next apply. To migrate an object that
// nobody writes, send it an empty merge patch.
package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crlift/crlift/internal/kube/owners"
	"github.com/crlift/crlift/patches"
)

var errTerminating = errors.New("the object is being deleted")

// Hook admits the objects of one set. Only Set is required, and it must have
// been loaded with its CRD. A Hook is safe for concurrent use and has no side effects.
type Hook struct {
	Set *patches.Set

	// FirstVersion is the version of objects that were stored without a stamp after Since.
	FirstVersion string
	Since        time.Time

	// CreatedUnder, if not nil, takes their place; see [patches.Write].
	CreatedUnder func(uid types.UID, created time.Time) (version string, known bool)

	// Restore rolls back objects that are ahead, whatever the set's onDowngrade says.
	Restore bool

	// Hold, if not nil, is why objects that are behind must not be migrated yet.
	// They are still stamped and guarded.
	Hold error

	// Conversion, if not nil, is what converts the CRD's objects between API versions. With it,
	// the manifests and field managers of other versions count like those of the set's own.
	Conversion *patches.Conversion

	// Observe, if not nil, sees each verdict, also those of dry runs. It must change neither argument.
	Observe func(patches.Write, patches.Result)
}

// Mutate stamps and migrates the object, and moves the ownership of renamed
// fields. Where it can, it leaves denials to Validate, since a later webhook may repair the object.
func (h Hook) Mutate(_ context.Context, req admission.Request) admission.Response {
	write, concerned, err := h.read(req)
	switch {
	case err != nil:
		return admission.Errored(http.StatusBadRequest, err)
	case !concerned:
		return admission.Allowed("")
	}
	result, err := h.admit(write)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	if apierrors.IsConflict(result.Err) {
		response := admission.Errored(http.StatusConflict, errors.New(h.notMigrated(result.Err)))
		response.Result.Reason = metav1.StatusReasonConflict
		return response
	}
	if result.Deny && write.Stored != nil && h.stamped(result.Object) && !h.stamped(write.Stored) {
		// Validate would not be called: this write looks like one that we have migrated.
		return admission.Denied(h.notMigrated(result.Err))
	}
	response := admission.Allowed("")
	response.Warnings = warnings(result)
	if !result.Changed {
		return response
	}
	response.Patches = changes("", write.Object, result.Object)
	return response
}

// Validate denies a write that would store an object that cannot be migrated,
// unless the stored one is stuck already, and a write that sets a bad stamp.
func (h Hook) Validate(_ context.Context, req admission.Request) admission.Response {
	write, concerned, err := h.read(req)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if concerned {
		if result, err := h.admit(write); err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		} else if result.Deny {
			return admission.Denied(h.notMigrated(result.Err))
		}
	}
	return admission.Allowed("")
}

// Write returns what the hook asks its set about object, which is to replace stored.
func (h Hook) Write(object, stored map[string]any) patches.Write {
	return patches.Write{
		Object: object, Stored: stored,
		FirstVersion: h.FirstVersion, Since: h.Since, CreatedUnder: h.CreatedUnder, Restore: h.Restore, Hold: h.Hold,
	}
}

func (h Hook) admit(write patches.Write) (result patches.Result, err error) {
	if h.Conversion != nil && h.Conversion.HasSteps() {
		result, err = owners.Admit(h.Set, h.Conversion, write)
	} else {
		result = h.Set.Admit(write)
	}
	if err == nil && h.Observe != nil {
		h.Observe(write, result)
	}
	return result, err
}

// read does not rely on the webhook's rules, which a program may have written by hand.
func (h Hook) read(req admission.Request) (write patches.Write, concerned bool, err error) {
	if len(req.Object.Raw) == 0 || req.SubResource != "" {
		return write, false, nil
	}
	if got, want := schema.GroupVersionKind(req.Kind), h.Set.GroupVersionKind(); got != want {
		return write, false, fmt.Errorf("the patches are for %q, not for %q; the webhook's rules must name only that version", want, got)
	}
	var object, stored map[string]any
	if err := json.Unmarshal(req.Object.Raw, &object); err != nil {
		return write, false, fmt.Errorf("reading the object: %w", err)
	}
	if bytes.Equal(req.OldObject.Raw, req.Object.Raw) {
		// The sweep's empty patch. Neither is changed, so they can be one.
		stored = object
	} else if len(req.OldObject.Raw) > 0 {
		if err := json.Unmarshal(req.OldObject.Raw, &stored); err != nil {
			return write, false, fmt.Errorf("reading the stored object: %w", err)
		}
	}
	write = h.Write(object, stored)
	if req.RequestKind != nil {
		write.APIVersion = req.RequestKind.Version
	}
	if (&unstructured.Unstructured{Object: stored}).GetDeletionTimestamp() != nil {
		write.Hold = errTerminating
	}
	return write, object != nil, nil
}

func (h Hook) stamped(object map[string]any) bool {
	return h.Set.Current(&unstructured.Unstructured{Object: object})
}

func (h Hook) notMigrated(err error) string {
	return fmt.Sprintf("the object cannot be brought to version %s: %v", h.Set.Version(), err)
}

func warnings(result patches.Result) []string {
	all := slices.Clone(result.Warnings)
	if result.Err != nil && !result.Deny {
		all = append(all, "not migrated: "+result.Err.Error())
	}
	for i, warning := range all {
		all[i] = "crlift: " + oneLine(warning)
	}
	return all
}
