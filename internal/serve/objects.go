package serve

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/versions"
	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/internal/patchset/catalog"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/webhook"
)

// The webhooks, as paths and as labels of metrics.
const (
	mutate   = "mutate"
	validate = "validate"
)

func objectPath(hook, set, token string) string { return "/" + hook + "/" + set + "/" + token }

type routeKey struct{}

// route is what the webhook configuration says of a request, by its path.
type route struct{ set, token string }

func withRoute(ctx context.Context, r *http.Request) context.Context {
	return context.WithValue(ctx, routeKey{}, route{r.PathValue("set"), r.PathValue("token")})
}

func (s *server) serveAdmission(webhooks ctrlwebhook.Server) {
	webhooks.Register(s.pathPrefix()+PatchSetPath, &admission.Webhook{Handler: admission.HandlerFunc(s.admitOwnKinds)})
	for name, handle := range map[string]objectHandler{mutate: webhook.Hook.Mutate, validate: webhook.Hook.Validate} {
		webhooks.Register(s.pathPrefix()+objectPath(name, "{set}", "{token}"), &admission.Webhook{
			Handler:         s.admitObjects(name, handle),
			WithContextFunc: withRoute,
			// The default formats a dozen values for every request, of which few are logged.
			LogConstructor: func(base logr.Logger, _ *admission.Request) logr.Logger { return base },
		})
	}
}

type objectHandler func(webhook.Hook, context.Context, admission.Request) admission.Response

func (s *server) admitObjects(name string, handle objectHandler) admission.HandlerFunc {
	return func(ctx context.Context, req admission.Request) admission.Response {
		start, route := time.Now(), ctx.Value(routeKey{}).(route)
		var result patches.Result
		var ahead bool
		admit := func(view *catalog.View) admission.Response {
			hook := view.Hook
			var err error
			if hook.Conversion, err = s.conversions.Cached(ctx, s.cache, route.set); err != nil {
				return admission.Errored(http.StatusInternalServerError, fmt.Errorf("the Conversion %s: %w", route.set, err))
			}
			hook.Observe = func(w patches.Write, r patches.Result) {
				result, ahead = r, isAhead(w.Object, hook.Set) || isAhead(w.Stored, hook.Set)
			}
			return handle(hook, ctx, req)
		}

		// An unknown token means that this replica's view is stale. An object with a higher stamp
		// may mean that the token is stale too, so read the set again before restoring or denying.
		var response admission.Response
		known := s.catalog.Known(route.set, route.token)
		if known != nil {
			response = admit(known)
		}
		if known == nil || ahead {
			switch live, err := s.catalog.Live(ctx, route.set); {
			case errors.Is(err, catalog.ErrNothingInEffect):
				return admission.Allowed("")
			case err != nil:
				result = patches.Result{}
				response = admission.Errored(http.StatusInternalServerError, fmt.Errorf("PatchSet %s: %w", route.set, err))
			case live != known:
				response = admit(live)
			}
		}
		countAdmission(route.set, name, response, start)
		if name == mutate && !ptr.Deref(req.DryRun, false) {
			noteMigration(ctx, route.set, req, result)
			status.RecordNotices(s.events, result.Object, result.Notices)
		}
		return response
	}
}

func isAhead(object map[string]any, set *patches.Set) bool {
	stamp, _, _ := unstructured.NestedString(object, "metadata", "annotations", patches.VersionAnnotation)
	return stamp != "" && stamp != set.Version() && versions.Lower(set.Version(), stamp)
}

func noteMigration(ctx context.Context, set string, req admission.Request, result patches.Result) {
	switch {
	case result.Migrated:
		migrations.WithLabelValues(set).Inc()
		log.FromContext(ctx).Info("Migrating an object", "patchset", set, "namespace", req.Namespace, "name", req.Name,
			"from", result.From, "entries", result.Entries, "user", req.UserInfo.Username)
	case result.Err != nil && !errors.Is(result.Err, patches.ErrPaused) && !errors.Is(result.Err, patches.ErrHeld):
		migrationFailures.WithLabelValues(set).Inc()
	}
}

// setupPreloading has every replica compile a set before the first write asks for it.
func (s *server) setupPreloading(mgr manager.Manager) error {
	return catalog.Controller(mgr, "warm").Complete(reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		var ps v1alpha1.PatchSet
		if err := mgr.GetCache().Get(ctx, req.NamespacedName, &ps); err != nil {
			s.catalog.Forget(req.Name)
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		return reconcile.Result{}, s.load(ctx, mgr.GetCache(), &ps)
	}))
}

// load compiles what is in effect for ps. A set that has nothing usable is known too.
func (s *server) load(ctx context.Context, reader client.Reader, ps *v1alpha1.PatchSet) error {
	if _, err := s.catalog.InEffect(ctx, reader, ps); retryable(err) {
		return err
	}
	return nil
}

// retryable reports whether asking the catalog again could give another answer.
func retryable(err error) bool {
	return err != nil && !errors.Is(err, catalog.ErrNothingInEffect) && !errors.Is(err, catalog.ErrRevisionLost)
}
