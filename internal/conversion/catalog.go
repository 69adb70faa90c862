// Package conversion runs the Conversions of a cluster. Its catalog compiles them
// for every replica; its controller reports on them and migrates storage.
package conversion

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/patchset/catalog"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/schemas"
)

// OwnCRD defines Conversions.
const OwnCRD = "conversions.crlift.dev"

var (
	// ErrNotFound means that the cluster has no Conversion of a name.
	ErrNotFound = errors.New("there is no such Conversion")
	// ErrNoCRD means that the CRD which a Conversion is named after is not installed.
	ErrNoCRD = errors.New("the CRD is not installed")
)

// Catalog caches compiled Conversions. It is safe for concurrent use.
type Catalog struct {
	// client has no cache.
	client    client.Client
	available atomic.Bool
	warnOnce  sync.Once

	mu      sync.Mutex
	entries map[string]*Entry
}

// NewCatalog returns a catalog whose client reads from the API server.
func NewCatalog(c client.Client) *Catalog { return &Catalog{client: c, entries: map[string]*Entry{}} }

// An Entry is one spec of a Conversion with one spec of its CRD. It never changes.
type Entry struct {
	Source *v1alpha1.Conversion
	// CRD may have an outdated status.
	CRD *apiextensionsv1.CustomResourceDefinition

	// Rules returns what reads and writes follow.
	Rules func() (*patches.Conversion, error)
	// Check takes far longer, since it tries the rules on objects.
	Check func() *catalog.Checked
}

// NewEntry compiles nothing until it is asked. crd may be nil.
func NewEntry(source *v1alpha1.Conversion, crd *apiextensionsv1.CustomResourceDefinition) (*Entry, error) {
	file, err := source.File()
	if err != nil {
		return nil, err
	}
	var crds []*schemas.CRD
	if crd != nil {
		compiled, err := schemas.NewCRD(crd)
		if err != nil {
			return nil, err
		}
		crds = append(crds, compiled)
	}
	return &Entry{
		Source: source, CRD: crd,
		Rules: sync.OnceValues(func() (*patches.Conversion, error) {
			rules, err := patches.LoadConversion(file, patches.Options{}, crds...)
			if err != nil && crd != nil {
				if usable, unusable := usableRules(file, crd); unusable == nil {
					return usable, nil
				}
			}
			return rules, err
		}),
		Check: sync.OnceValue(func() *catalog.Checked {
			_, findings := patches.CheckConversion(file, patches.Options{}, crds...)
			return &catalog.Checked{Findings: findings}
		}),
	}, nil
}

// Available reports whether the cluster serves Conversions, and we may read them.
// An installation from before they existed has neither their CRD nor that right.
func (c *Catalog) Available(ctx context.Context, cache client.Reader) (bool, error) {
	if c.available.Load() {
		return true, nil
	}
	if err := cache.Get(ctx, client.ObjectKey{Name: OwnCRD}, catalog.CRDMetadata()); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	err := c.client.List(ctx, &v1alpha1.ConversionList{}, client.Limit(1))
	if apierrors.IsForbidden(err) {
		c.warnOnce.Do(func() { log.FromContext(ctx).Error(err, "Serving no Conversion until that right is granted") })
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("listing Conversions: %w", err)
	}
	c.available.Store(true)
	return true, nil
}

// All returns an entry for each Conversion that cache shows and whose CRD is installed.
func (c *Catalog) All(ctx context.Context, cache client.Reader) ([]*Entry, error) {
	if available, err := c.Available(ctx, cache); !available {
		return nil, err
	}
	var list v1alpha1.ConversionList
	if err := cache.List(ctx, &list); err != nil {
		return nil, err
	}
	var entries []*Entry
	listed := map[string]bool{}
	for i := range list.Items {
		entry, err := c.For(ctx, cache, &list.Items[i])
		if errors.Is(err, ErrNoCRD) {
			continue
		} else if err != nil {
			return nil, err
		}
		entries, listed[entry.Source.Name] = append(entries, entry), true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for name := range c.entries {
		if !listed[name] {
			delete(c.entries, name)
		}
	}
	return entries, nil
}

// Get returns the entry of a name. If cache lacks it, the API server is asked, which may call us before cache knows.
func (c *Catalog) Get(ctx context.Context, cache client.Reader, name string) (*Entry, error) {
	if available, err := c.Available(ctx, cache); err != nil {
		return nil, err
	} else if !available {
		return nil, ErrNotFound
	}
	entry, err := c.get(ctx, cache, name)
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrNoCRD) {
		return c.get(ctx, c.client, name)
	}
	return entry, err
}

// Cached returns the rules of a name, or nil if cache shows none that can be used.
func (c *Catalog) Cached(ctx context.Context, cache client.Reader, name string) (*patches.Conversion, error) {
	// An earlier call of Available has found out. Asking again could cost a request for each write.
	if !c.available.Load() {
		return nil, nil
	}
	entry, err := c.get(ctx, cache, name)
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrNoCRD) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// Without rules, the API server cannot convert either, and the status says so.
	rules, _ := entry.Rules()
	return rules, nil
}

func (c *Catalog) get(ctx context.Context, reader client.Reader, name string) (*Entry, error) {
	source := &v1alpha1.Conversion{}
	if err := reader.Get(ctx, client.ObjectKey{Name: name}, source); apierrors.IsNotFound(err) {
		return nil, ErrNotFound
	} else if err != nil {
		return nil, err
	}
	return c.For(ctx, reader, source)
}

// For returns the entry of source, with a CRD at least as new as reader shows.
func (c *Catalog) For(ctx context.Context, reader client.Reader, source *v1alpha1.Conversion) (*Entry, error) {
	shown := catalog.CRDMetadata()
	if err := readCRD(ctx, reader, source.Name, shown); err != nil {
		return nil, err
	}
	c.mu.Lock()
	known := c.entries[source.Name]
	c.mu.Unlock()
	if known != nil && covers(known.Source, source) && covers(known.CRD, shown) {
		return known, nil
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := readCRD(ctx, c.client, source.Name, crd); err != nil {
		return nil, err
	}
	entry, err := NewEntry(source, crd)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// Requests that come at once share one compilation.
	if known = c.entries[source.Name]; known != nil && covers(known.Source, source) && covers(known.CRD, crd) {
		return known, nil
	}
	c.entries[source.Name] = entry
	return entry, nil
}

func covers(known, shown client.Object) bool {
	return known.GetUID() == shown.GetUID() && known.GetGeneration() >= shown.GetGeneration()
}

func readCRD(ctx context.Context, reader client.Reader, name string, into client.Object) error {
	switch err := reader.Get(ctx, client.ObjectKey{Name: name}, into); {
	case apierrors.IsNotFound(err):
		return ErrNoCRD
	case err != nil:
		return fmt.Errorf("reading CRD %s: %w", name, err)
	}
	return nil
}
