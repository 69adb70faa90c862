package serve

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/conversion"
	"github.com/crlift/crlift/internal/patchset/catalog"
	"github.com/crlift/crlift/internal/serve/certs"
)

type (
	mutatingConfiguration   = admissionv1.MutatingWebhookConfiguration
	validatingConfiguration = admissionv1.ValidatingWebhookConfiguration
)

// enforcerOptOut keeps AKS from adding a namespaceSelector, which would hide objects from the webhooks.
const enforcerOptOut = "admissions.enforcer/disabled"

// registrar keeps the webhook configurations. Any replica adds its CAs to the
// bundle of the PatchSet webhook; the leader writes all else, and copies that bundle.
type registrar struct {
	// client has no cache.
	client       client.Client
	catalog      *catalog.Catalog
	conversions  *conversion.Catalog
	clientConfig func(path string, bundle []byte) admissionv1.WebhookClientConfig
	cas          func() []*x509.Certificate

	// mu keeps an older list of sets from being written after a newer.
	mu sync.Mutex
	// bundle is what the last sync wrote.
	bundle []byte
}

// publish adds cas to the PatchSet webhook, and returns the bundles of all webhooks.
func (r *registrar) publish(ctx context.Context, cache client.Reader, cas []*x509.Certificate) ([][]byte, error) {
	bundle, err := r.syncPatchSetWebhooks(ctx, cas, false)
	if err != nil {
		return nil, err
	}
	key, mutating, validating := client.ObjectKey{Name: ObjectConfiguration}, &mutatingConfiguration{}, &validatingConfiguration{}
	if err := errors.Join(client.IgnoreNotFound(r.client.Get(ctx, key, mutating)), client.IgnoreNotFound(r.client.Get(ctx, key, validating))); err != nil {
		return nil, err
	}
	bundles, err := r.crdBundles(ctx, cache, bundle)
	if err != nil {
		return nil, err
	}
	bundles = append(bundles, bundle)
	for _, w := range mutating.Webhooks {
		bundles = append(bundles, w.ClientConfig.CABundle)
	}
	for _, w := range validating.Webhooks {
		bundles = append(bundles, w.ClientConfig.CABundle)
	}
	return slices.CompactFunc(bundles, bytes.Equal), nil
}

func (r *registrar) syncPatchSetWebhooks(ctx context.Context, cas []*x509.Certificate, leader bool) (bundle []byte, err error) {
	err = edit(ctx, r.client, PatchSetConfiguration, func(c *validatingConfiguration) {
		var published []byte
		for _, w := range c.Webhooks {
			published = append(published, w.ClientConfig.CABundle...)
		}
		bundle = certs.Merge(published, cas, time.Now())
		// Only the leader drops other entries. An earlier crlift reviews writers in a
		// second webhook, and depends on it for as long as it leads.
		if leader || len(c.Webhooks) == 0 {
			c.Webhooks = arrange([]string{patchSetWebhookName}, c.Webhooks, validatingName, func(_ string, w *admissionv1.ValidatingWebhook) {
				selector := w.NamespaceSelector
				*w = PatchSetWebhook(r.clientConfig(PatchSetPath, nil))
				w.NamespaceSelector = cmp.Or(selector, w.NamespaceSelector)
			})
		}
		for i := range c.Webhooks {
			c.Webhooks[i].ClientConfig.CABundle = bundle
		}
	})
	return bundle, err
}

func validatingName(w admissionv1.ValidatingWebhook) string { return w.Name }

// sync gives each set that cache shows in effect its two webhooks, and each Conversion its guard.
// It is the leader's to call. A set that cannot be read fails the call if only is its name or "".
func (r *registrar) sync(ctx context.Context, cache client.Reader, only string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	bundle, err := r.syncPatchSetWebhooks(ctx, r.cas(), true)
	if err != nil {
		return err
	}
	r.bundle = bundle
	guards, err := r.guards(ctx, cache, bundle)
	if err != nil {
		return err
	}
	var list v1alpha1.PatchSetList
	if err := cache.List(ctx, &list); err != nil {
		return err
	}
	slices.SortFunc(list.Items, func(a, b v1alpha1.PatchSet) int { return strings.Compare(a.Name, b.Name) })
	// A set that cannot be loaded keeps the webhooks it has. So they fail closed,
	// and are in place for the first object of a CRD that is installed again.
	var names []string
	var failures []error
	views := map[string]*catalog.View{}
	for _, ps := range list.Items {
		if ps.Status.InEffect == nil {
			continue
		}
		view, err := r.catalog.InEffect(ctx, cache, &ps)
		if retryable(err) && (only == "" || only == ps.Name) {
			failures = append(failures, err)
		}
		names, views[ps.Name] = append(names, ps.Name), view
	}

	// The validating webhooks go first, so that no migrated object lacks one.
	if err := edit(ctx, r.client, ObjectConfiguration, func(c *validatingConfiguration) {
		c.Webhooks = arrange(names, c.Webhooks, validatingName,
			func(name string, w *admissionv1.ValidatingWebhook) {
				if view, selector := views[name], w.NamespaceSelector; view != nil {
					*w = view.ValidatingWebhook(r.clientConfig(objectPath(validate, name, view.Token), bundle))
					w.NamespaceSelector = cmp.Or(selector, w.NamespaceSelector)
				}
				w.ClientConfig.CABundle = bundle
			})
	}); err != nil {
		return err
	}
	err = edit(ctx, r.client, ObjectConfiguration, func(c *mutatingConfiguration) {
		sets := arrange(names, c.Webhooks, func(w admissionv1.MutatingWebhook) string { return w.Name },
			func(name string, w *admissionv1.MutatingWebhook) {
				if view, selector := views[name], w.NamespaceSelector; view != nil {
					*w = view.MutatingWebhook(r.clientConfig(objectPath(mutate, name, view.Token), bundle))
					w.NamespaceSelector = cmp.Or(selector, w.NamespaceSelector)
				}
				w.ClientConfig.CABundle = bundle
			})
		// A guard must see a write before any other webhook has it converted.
		c.Webhooks = append(keepSelectors(guards, c.Webhooks), sets...)
	})
	return errors.Join(append(failures, err)...)
}

// whyNotCalled names the namespaceSelector that someone has given a set's webhook.
func (r *registrar) whyNotCalled(ctx context.Context, set string) string {
	var c mutatingConfiguration
	if err := r.client.Get(ctx, client.ObjectKey{Name: ObjectConfiguration}, &c); err != nil {
		return err.Error()
	}
	for _, w := range c.Webhooks {
		if selector := w.NamespaceSelector; w.Name == set && selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) > 0 {
			return fmt.Sprintf("see whether the namespaceSelector %q of MutatingWebhookConfiguration %s leaves out its namespace",
				metav1.FormatLabelSelector(selector), ObjectConfiguration)
		}
	}
	return ""
}

// arrange returns, for each name, the stored webhook or a blank one after update.
// One that stays without a name is left out.
//
// The updates keep a namespaceSelector: some platforms add their own to every
// webhook, and would add it again for ever.
func arrange[W any](names []string, stored []W, nameOf func(W) string, update func(string, *W)) []W {
	var webhooks []W
	for _, name := range names {
		var w W
		if i := slices.IndexFunc(stored, func(w W) bool { return nameOf(w) == name }); i >= 0 {
			w = stored[i]
		}
		if update(name, &w); nameOf(w) != "" {
			webhooks = append(webhooks, w)
		}
	}
	return webhooks
}

// lostRace reports whether someone else wrote first.
func lostRace(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

// edit changes or creates a cluster-scoped object, and writes nothing if change does nothing.
func edit[T any, P interface {
	*T
	client.Object
}](ctx context.Context, c client.Client, name string, change func(P)) error {
	err := retry.OnError(retry.DefaultRetry, lostRace, func() error {
		obj := P(new(T))
		if err := c.Get(ctx, client.ObjectKey{Name: name}, obj); client.IgnoreNotFound(err) != nil {
			return err
		}
		before := obj.DeepCopyObject()
		switch change(obj); {
		case equality.Semantic.DeepEqual(before, obj):
			return nil
		case obj.GetResourceVersion() == "":
			obj.SetName(name)
			obj.SetAnnotations(map[string]string{enforcerOptOut: "true"})
			return c.Create(ctx, obj)
		}
		return c.Update(ctx, obj)
	})
	if err != nil {
		return fmt.Errorf("keeping webhook configuration %s: %w", name, err)
	}
	return nil
}
