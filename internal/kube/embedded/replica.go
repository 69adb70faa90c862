// Package embedded runs a set inside an operator's own manager, with a ConfigMap
// in place of a PatchSet.
//
// A replica has only the set of its own binary. The leader's version takes effect.
// Until then a replica with a higher one stamps new objects with the version in effect
// and migrates nothing. One with a lower leaves writes to the others.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/versions"
	"github.com/crlift/crlift/internal/kube/clock"
	"github.com/crlift/crlift/internal/kube/storage"
	"github.com/crlift/crlift/internal/kube/sweeper"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/schemas"
)

// An announcement lasts for arrivalTime, and is renewed each announceInterval.
const arrivalTime, announceInterval = 30 * time.Second, 10 * time.Second

// Config is one set of an operator.
type Config struct {
	// Set has passed its check against the operator's own CRD.
	Set *patches.Set
	// Load loads the same file for the cluster's CRD. With an error, it may still return a set that stamps and guards.
	Load func(*schemas.CRD) (*patches.Set, error)
	// HasConversion is true if the operator has rules between the CRD's API versions.
	HasConversion bool

	Namespace string
	Limits    sweeper.Limits
	// Report gets the leader's status after each step, with the stages of Ready. An error calls for another step.
	Report func(context.Context, *v1alpha1.PatchSet) error
}

// Replica is this process's part in running a set.
type Replica struct {
	Config
	key client.ObjectKey
	// cluster caches the ConfigMap and the CRD, and nothing else.
	cluster cluster.Cluster
	// preceded is set if this process ran before a higher version took effect.
	preceded atomic.Bool

	// confirmed is the generation in effect, of a lower version, that the objects agree with.
	confirmed  atomic.Int64
	confirming sync.Mutex

	mu      sync.Mutex
	checked *checked
}

// Add makes mgr run a set.
func Add(mgr manager.Manager, config Config) (*Replica, error) {
	r := &Replica{Config: config, key: client.ObjectKey{Namespace: config.Namespace, Name: ConfigMapName(config.Set.Name())}}
	named := func(name string) fields.Selector { return fields.OneTermEqualSelector("metadata.name", name) }
	var err error
	r.cluster, err = cluster.New(rest.CopyConfig(mgr.GetConfig()), func(o *cluster.Options) {
		o.Scheme, o.HTTPClient, o.Client.FieldOwner = v1alpha1.NewScheme(), mgr.GetHTTPClient(), "crlift"
		o.Client.Cache = &client.CacheOptions{DisableFor: []client.Object{&corev1.ConfigMap{}, &apiextensionsv1.CustomResourceDefinition{}}}
		o.Cache.ByObject = map[client.Object]cache.ByObject{
			&corev1.ConfigMap{}:                         {Namespaces: map[string]cache.Config{r.key.Namespace: {}}, Field: named(r.key.Name)},
			&apiextensionsv1.CustomResourceDefinition{}: {Field: named(config.Set.Name()), UnsafeDisableDeepCopy: new(true)},
		}
	})
	if err != nil {
		return nil, err
	}
	// The manager starts a cluster beside its own cache, and anything else only once that
	// has synced, which may need the conversion webhook and so a replica that is ready.
	return r, errors.Join(mgr.Add(announcing{r.cluster, r}), mgr.Add(&leader{Replica: r, wake: make(chan struct{}, 1)}))
}

// checked is the set under one state of the cluster's CRD.
type checked struct {
	crd *apiextensionsv1.CustomResourceDefinition
	set *patches.Set
	// invalid says why the set does not fit the CRD, and reason is the word for it.
	invalid error
	reason  string
	// refusal, if not nil, is why no write can be judged, or stored whole, under this CRD.
	refusal error
}

func (r *Replica) check(ctx context.Context) (*checked, error) {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := r.cluster.GetCache().Get(ctx, client.ObjectKey{Name: r.Set.Name()}, crd); apierrors.IsNotFound(err) {
		return &checked{crd: crd, set: r.Set, reason: v1alpha1.ReasonCRDNotFound, invalid: fmt.Errorf("CRD %s is not installed", r.Set.Name())}, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading CRD %s: %w", r.Set.Name(), err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.checked; c != nil && c.crd.UID == crd.UID && c.crd.Generation >= crd.Generation {
		return c, nil
	}
	compiled, err := schemas.NewCRD(crd.DeepCopy())
	if err != nil {
		return nil, err
	}
	set, err := r.Load(compiled)
	c := &checked{crd: crd, set: set}
	if err != nil {
		c.reason, c.invalid = v1alpha1.ReasonCheckFailed, fmt.Errorf("version %s fails its check against the cluster's CRD: %w", r.Set.Version(), err)
	}
	if set == nil || set.Schema() == nil {
		c.set, c.refusal = r.Set, c.invalid
	} else if r.HasConversion && storage.Unconverted(crd) {
		c.refusal = storage.ErrUnconverted
	}
	r.checked = c
	return c, nil
}

// Prepare returns nil once the replica can judge writes, and the older ones know of it.
func (r *Replica) Prepare(ctx context.Context) error {
	// A missing right shows here by name. The cache would only wait.
	if err := r.cluster.GetAPIReader().Get(ctx, client.ObjectKey{Name: r.Set.Name()}, &apiextensionsv1.CustomResourceDefinition{}); client.IgnoreNotFound(err) != nil {
		return err
	}
	if err := r.announce(ctx); err != nil {
		return err
	}
	_, err := r.View(ctx, false)
	return err
}

// announce does nothing unless a lower version is in effect.
func (r *Replica) announce(ctx context.Context) error {
	c, err := r.check(ctx)
	if err != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		rec, err := r.read(ctx, r.cluster.GetAPIReader(), c.crd.UID)
		if err != nil || rec == nil || rec.Status.InEffect == nil || !versions.Lower(rec.Status.InEffect.Version, r.Set.Version()) ||
			versions.Lower(r.Set.Version(), rec.arriving.live()) {
			return err
		}
		return r.write(ctx, rec, map[string]any{arrivingKey: arrival{r.Set.Version(), time.Now().Add(arrivalTime).UTC().Truncate(time.Second)}})
	})
}

func (a arrival) live() string {
	if time.Now().After(a.Until) {
		return ""
	}
	return a.Version
}

// announcing is a cluster that also renews the replica's announcement.
type announcing struct {
	cluster.Cluster
	replica *Replica
}

func (a announcing) Start(ctx context.Context) error {
	go func() {
		for clock.Sleep(ctx, announceInterval) {
			view, err := a.replica.View(ctx, false)
			if err == nil && view.Early() {
				err = a.replica.announce(ctx)
			}
			if err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "Cannot tell older replicas of this version", "crd", a.replica.Set.Name())
			}
		}
	}()
	return a.Cluster.Start(ctx)
}
