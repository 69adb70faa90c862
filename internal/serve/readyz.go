package serve

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/clock"
)

const readinessInterval = 250 * time.Millisecond

// readiness answers /readyz. Once ready, a replica stays so until it drains:
// what could fail later would fail on every replica, and leave no webhook at all.
type readiness struct {
	*server
	listening healthz.Checker
	// done is closed when the replica is ready.
	done     chan struct{}
	stopping atomic.Bool
	// lacks is why the last attempt did not make the replica ready.
	lacks atomic.Pointer[error]

	// firstRenewal is the lease's time when we first read it.
	firstRenewal *metav1.MicroTime
}

func (r *readiness) check(*http.Request) error {
	if r.stopping.Load() {
		return errors.New("shutting down")
	}
	select {
	case <-r.done:
		return nil
	default:
	}
	if err := r.lacks.Load(); err != nil {
		return *err
	}
	return errors.New("still reading the cluster's PatchSets, Conversions and CRDs")
}

func (r *readiness) Start(ctx context.Context) error {
	for attempt := 1; ctx.Err() == nil; attempt++ {
		err := r.missing(ctx)
		// After a success too: the API server needs a moment to load a configuration.
		clock.Sleep(ctx, readinessInterval)
		if err == nil {
			log.FromContext(ctx).Info("Ready")
			close(r.done)
			break
		}
		r.lacks.Store(&err)
		// Outside a pod, nobody may be probing.
		if attempt%40 == 0 {
			log.FromContext(ctx).Info("Not ready", "reason", err.Error())
		}
	}
	return nil
}

func (r *readiness) missing(ctx context.Context) error {
	if err := errors.Join(r.certs.Trusted(), r.reachable(ctx)); err != nil {
		return err
	}
	var list v1alpha1.PatchSetList
	if err := r.cache.List(ctx, &list); err != nil {
		return err
	}
	for i := range list.Items {
		if err := r.load(ctx, r.cache, &list.Items[i]); err != nil {
			return err
		}
	}
	return errors.Join(r.loadConversions(ctx), r.listening(nil))
}

// reachable fails while a PatchSet webhook names an address or a path of a leader that is gone.
func (r *readiness) reachable(ctx context.Context) error {
	var c validatingConfiguration
	if err := r.client.Get(ctx, client.ObjectKey{Name: PatchSetConfiguration}, &c); err != nil {
		return err
	}
	if w := c.Webhooks; len(w) == 1 && equality.Semantic.DeepEqual(w[0].ClientConfig, r.clientConfig(PatchSetPath, w[0].ClientConfig.CABundle)) {
		return nil
	}
	var lease coordinationv1.Lease
	if err := r.client.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: LeaseName}, &lease); err != nil {
		return err
	}
	if r.firstRenewal == nil {
		r.firstRenewal = lease.Spec.RenewTime
	}
	if holder := ptr.Deref(lease.Spec.HolderIdentity, ""); holder == "" || holder == r.holder || lease.Spec.RenewTime.Equal(r.firstRenewal) {
		return errors.New("the webhooks name another address, and no other replica is seen to lead")
	}
	return nil
}
