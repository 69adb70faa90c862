package model

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	serveradmission "k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	serverwebhook "k8s.io/apiserver/pkg/admission/plugin/webhook"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/cel/environment"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/webhook"
)

// A twin does in memory what kube-apiserver does with a write, with the
// server's own field manager, defaulting, validation and match conditions.
type twin struct {
	op       *operator
	resource *resource
	// hook is nil until crlift is installed.
	hook                 *webhook.Hook
	mutating, validating matchconditions.Matcher
	set                  version

	mu      sync.Mutex
	objects map[string]document
}

func newTwin(op *operator) *twin {
	return &twin{op: op, resource: newResource(op, first), objects: map[string]document{}}
}

var conditionCompiler = sync.OnceValue(func() cel.ConditionCompiler {
	return cel.NewConditionCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
})

// matchers holds the compiled conditions, which cost more than all the writes of a history.
var matchers sync.Map

func matcher(conditions []registrationv1.MatchCondition) matchconditions.Matcher {
	compiled, _ := matchers.LoadOrStore(encode(conditions), sync.OnceValue(func() matchconditions.Matcher {
		hook := &registrationv1.MutatingWebhook{MatchConditions: conditions}
		return serverwebhook.NewMutatingWebhookAccessor("", "", hook).GetCompiledMatcher(conditionCompiler())
	}))
	return compiled.(func() matchconditions.Matcher)()
}

// happen installs the CRD before the set on the way up, and after the sweep on
// the way down. A hook has no state, so the other accidents are nothing to it.
func (t *twin) happen(e event) (failed int, err error) {
	t.resource = t.resource.at(max(t.set, e.set))
	if err := t.load(e); err != nil {
		return 0, err
	}
	if e.accident != lateSweep && !e.suspended {
		failed = t.sweep()
	}
	if t.set = e.set; t.resource.at(e.set) != t.resource {
		t.resource = t.resource.at(e.set)
		err = t.load(e)
	}
	return failed, err
}

func (t *twin) load(e event) error {
	set, err := patches.Load([]byte(t.op.patchSet(e.set, e.suspended)), patches.Options{}, t.resource.crd)
	if err != nil {
		return err
	}
	t.hook = &webhook.Hook{Set: set}
	mutating, validating := t.hook.MutatingWebhook(registrationv1.WebhookClientConfig{}), t.hook.ValidatingWebhook(registrationv1.WebhookClientConfig{})
	t.mutating = matcher(mutating.MatchConditions)
	t.validating = matcher(validating.MatchConditions)
	return nil
}

func (t *twin) sweep() (failed int) {
	for _, name := range slices.Sorted(maps.Keys(t.objects)) {
		obj := meta(t.objects[name])
		if t.hook.Set.Current(obj) || obj.GetDeletionTimestamp() != nil || obj.GetAnnotations()[patches.PausedAnnotation] != "" {
			continue
		}
		if stored, err := t.send(request{verb: verbMerge, name: name, manager: "crlift-sweep", body: "{}"}); err != nil || t.hook.Set.Migrate(stored).Err != nil {
			failed++
		}
	}
	return failed
}

func (t *twin) get(name string) (document, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.objects[name], nil
}

func (t *twin) send(r request) (document, error) {
	stored, _ := t.get(r.name)
	obj, err := t.resource.merge(r, stored)
	if err == nil && r.verb != verbScale && r.verb != verbDelete {
		obj, err = t.admit(r, obj, stored)
	}
	if err != nil {
		return nil, err
	}
	coerceMetadata(obj)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.objects[r.name] = obj; meta(obj).GetDeletionTimestamp() != nil && meta(obj).GetFinalizers() == nil {
		delete(t.objects, r.name)
	}
	return obj, nil
}

// admit runs the mutating webhooks, then crlift's again if it was called and
// the other changed the object afterwards, and then all that validates.
func (t *twin) admit(r request, obj, stored document) (document, error) {
	if !t.op.defaultsLast {
		t.op.inject(obj)
	}
	obj, called, err := t.call(t.mutating, webhook.Hook.Mutate, r, obj, stored)
	if err == nil && t.op.defaultsLast && t.op.inject(obj) && called {
		obj, _, err = t.call(t.mutating, webhook.Hook.Mutate, r, obj, stored)
	}
	if err != nil {
		return nil, err
	}
	t.resource.Prune(obj)
	if err := managedfields.ValidateManagedFields(meta(obj).GetManagedFields()); err != nil {
		return nil, err
	}
	if errs := t.resource.Validate(obj, stored); len(errs) > 0 {
		return nil, apierrors.NewInvalid(t.resource.GroupVersionKind().GroupKind(), r.name, errs)
	}
	if deleted := meta(stored).GetDeletionTimestamp(); deleted != nil {
		meta(obj).SetDeletionTimestamp(deleted)
	}
	_, _, err = t.call(t.validating, webhook.Hook.Validate, r, obj, stored)
	return obj, err
}

type handler func(webhook.Hook, context.Context, admission.Request) admission.Response

func (t *twin) call(conditions matchconditions.Matcher, handle handler, r request, obj, stored document) (_ document, called bool, _ error) {
	if t.hook == nil {
		return obj, false, nil
	}
	kind := t.resource.GroupVersionKind()
	review := admissionv1.AdmissionRequest{Kind: metav1.GroupVersionKind(kind), Name: r.name, Namespace: "default", Operation: admissionv1.Create}
	var old, options runtime.Object = nil, &metav1.CreateOptions{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "CreateOptions"}, FieldManager: r.manager}
	if stored != nil {
		review.Operation, old = admissionv1.Update, meta(stored)
		options = &metav1.UpdateOptions{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "UpdateOptions"}, FieldManager: r.manager}
	}
	attributes := serveradmission.NewAttributesRecord(meta(obj), old, kind, "default", r.name, kind.GroupVersion().WithResource("widgets"), "",
		serveradmission.Operation(review.Operation), options, false, &user.DefaultInfo{Name: "admin"})
	ctx := context.Background()
	if match := conditions.Match(ctx, must(serveradmission.NewVersionedAttributes(attributes, kind, t.resource.interfaces())), nil, nil); !match.Matches {
		return obj, false, match.Error
	}

	review.Object.Raw, review.Options.Raw = []byte(encode(obj)), []byte(encode(options))
	if stored != nil {
		review.OldObject.Raw = []byte(encode(stored))
	}
	response := handle(*t.hook, ctx, admission.Request{AdmissionRequest: review})
	if !response.Allowed {
		status := *response.Result
		status.Status, status.Code = metav1.StatusFailure, cmp.Or(status.Code, http.StatusBadRequest)
		return nil, true, &apierrors.StatusError{ErrStatus: status}
	}
	if len(response.Patches) > 0 {
		patched, err := must(jsonpatch.DecodePatch([]byte(encode(response.Patches)))).Apply(review.Object.Raw)
		if err != nil {
			return nil, true, fmt.Errorf("the webhook's patch: %w", err)
		}
		obj = decode(patched)
		t.resource.Default(obj)
	}
	return obj, true, nil
}
