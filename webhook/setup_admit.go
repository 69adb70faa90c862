package webhook

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"

	"gomodules.xyz/jsonpatch/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crlift/crlift/internal/data/versions"
	"github.com/crlift/crlift/internal/kube/embedded"
	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/patches"
)

// handler finds the set of a write, and gives the write the meaning that it has under the
// version in effect, whichever replica it reaches.
func (u *Upgrade) handler(mutating bool) admission.HandlerFunc {
	return func(ctx context.Context, req admission.Request) admission.Response {
		crd := crdOf(req)
		replica := u.replicas[crd]
		if _, converts := u.converters[crd]; replica == nil && !converts {
			return admission.Errored(http.StatusBadRequest, fmt.Errorf("the operator has no patches for %s; the webhook's rules must not name it", crd))
		}
		if replica == nil || len(req.Object.Raw) == 0 || req.SubResource != "" {
			return admission.Allowed("")
		}
		object, objectErr := readOutline(req.Object.Raw)
		stored, storedErr := readOutline(req.OldObject.Raw)
		if err := errors.Join(objectErr, storedErr); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		ahead := func(o *outline) bool { return versions.Lower(replica.Set.Version(), o.stamp()) }
		view, err := replica.View(ctx, ahead(object) || ahead(stored))
		if err != nil {
			return retryLater(err.Error())
		}
		if response, settled := settle(view, object, stored); settled {
			return response
		}
		var stamping []jsonpatch.Operation
		if view.Early() && stored == nil && object.stamp() == "" {
			stamp, err := replica.Stamp(ctx, view)
			if err != nil {
				return retryLater(err.Error())
			}
			if req.Object.Raw, stamping, err = annotated(req.Object.Raw, stamp); err != nil {
				return admission.Errored(http.StatusBadRequest, err)
			}
		}
		hook := Hook{Set: view.Set, CreatedUnder: view.Effect.VersionAt, Restore: view.Restore(), Hold: view.Hold, Conversion: u.converters[crd].Conversion}
		if !ptr.Deref(req.DryRun, false) {
			hook.Observe = func(_ patches.Write, r patches.Result) { status.RecordNotices(u.events, r.Object, r.Notices) }
		}
		if !mutating {
			return hook.Validate(ctx, req)
		}
		response := hook.Mutate(ctx, req)
		if response.Allowed {
			response.Patches = append(stamping, response.Patches...)
		}
		return response
	}
}

// annotated returns an object with more annotations, and the patch that adds them.
func annotated(raw []byte, added map[string]string) ([]byte, []jsonpatch.Operation, error) {
	before := &unstructured.Unstructured{}
	if err := before.UnmarshalJSON(raw); err != nil {
		return nil, nil, err
	}
	after := before.DeepCopy()
	after.SetAnnotations(labels.Merge(before.GetAnnotations(), added))
	raw, err := after.MarshalJSON()
	return raw, changes("", before.Object, after.Object), err
}

func crdOf(req admission.Request) string {
	return schema.GroupResource{Group: req.Resource.Group, Resource: req.Resource.Resource}.String()
}

// settle answers the writes that are not for the view's set to judge. stored is nil on a create.
func settle(view embedded.View, object, stored *outline) (_ admission.Response, settled bool) {
	own := view.Set.Version()
	arriving := func(o *outline) bool {
		return view.Arriving != "" && versions.Lower(own, o.stamp()) && !versions.Lower(view.Arriving, o.stamp())
	}
	newer := view.Arriving
	switch {
	case view.Refusal != nil && stored != nil && stored.DeletionTimestamp != nil && object.sameContent(stored):
		return admission.Allowed(""), true
	case view.Refusal != nil:
		return retryLater(view.Refusal.Error()), true
	case !view.Begun && stored == nil && object.stamp() == "":
		// Stored now, it would pass for an object from before crlift, and be migrated.
		return retryLater("version " + own + " of the operator has not begun its upgrade; it needs the lead, and a CRD that fits its patches"), true
	case view.Effect == nil:
		return admission.Allowed(""), true
	case view.Superseded():
		newer = view.Effect.Version
	case view.Early() && object.stamp() != stored.stamp() && versions.Lower(view.Effect.Version, object.stamp()) && !versions.Lower(own, object.stamp()):
		// Were this version withdrawn, the object would be left ahead, with no way back.
		return retryLater(fmt.Sprintf("this write needs version %s, which has not taken effect yet", object.stamp())), true
	case !arriving(object) && !arriving(stored):
		return admission.Response{}, false
	}
	// Such a write, as of a finalizer, needs no set. Only an object that is behind would be migrated by it.
	if stored != nil && object.sameContent(stored) && (versions.Lower(own, stored.stamp()) || stored.DeletionTimestamp != nil) {
		return admission.Allowed(""), true
	}
	return retryLater(fmt.Sprintf("this write needs version %s of the operator, and reached a replica of %s", newer, own)), true
}

// retryLater is a denial that client-go, and so kubectl and controllers, repeat by themselves.
func retryLater(message string) admission.Response {
	response := admission.Errored(http.StatusServiceUnavailable, errors.New(message+"; try again"))
	response.Result.Reason, response.Result.Details = metav1.StatusReasonServiceUnavailable, &metav1.StatusDetails{RetryAfterSeconds: 1}
	return response
}

// outline is what entries can change in an object.
type outline struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              any `json:"spec"`
}

func readOutline(raw []byte) (*outline, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	o := &outline{}
	return o, json.Unmarshal(raw, o)
}

func (o *outline) stamp() string {
	if o == nil {
		return ""
	}
	return o.Annotations[patches.VersionAnnotation]
}

func (o *outline) sameContent(other *outline) bool {
	return reflect.DeepEqual(o.Spec, other.Spec) && maps.Equal(o.Labels, other.Labels) && maps.Equal(o.Annotations, other.Annotations)
}
