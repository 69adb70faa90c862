package chart

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	helmrelease "helm.sh/helm/v4/pkg/release"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/crlift/crlift/internal/kube/prune"
	"github.com/crlift/crlift/internal/release"
)

// Supervisor subjects Helm to the rules of a manifest step. Helm's own waiting
// would need more rights, and would not say which one is missing.
type Supervisor struct {
	// Adopt sees the objects that are new to the chart, before anything is written.
	Adopt func(ctx context.Context, added []*unstructured.Unstructured) error
	// Admit sees the objects before Helm writes them, and may change them. The
	// revision still records them as they were rendered.
	Admit func(ctx context.Context, objects []*unstructured.Unstructured, clientSide bool) error
	// Protect reports whether to keep an object that the chart no longer has.
	Protect func(ctx context.Context, obj *unstructured.Unstructured) (bool, error)

	// Each of these waits: until objects are ready, until hooks have run, until objects are deleted.
	Ready, Finished, Gone func(ctx context.Context, objects []*unstructured.Unstructured) error
}

// supervised is Helm's client and waiter for one deployment.
type supervised struct {
	kube.Interface
	// ctx is kept because Helm's interfaces pass none.
	ctx     context.Context
	release *Release
	by      Supervisor

	serverSide bool
	// checked is set once Adopt has seen the chart's objects.
	checked bool
}

// supervise makes s Helm's client until the result is called.
func (r *Release) supervise(s *supervised) (end func()) {
	// The caller may have just defined kinds that the templates use.
	r.cluster.discovery.Invalidate()
	store := r.config.Releases.Driver
	s.Interface, s.release, r.config.KubeClient = r.config.KubeClient, r, s
	return func() { r.config.KubeClient, r.config.Releases.Driver = s.Interface, store }
}

// Build is first asked to validate the chart's templates, and never to validate an earlier revision.
func (s *supervised) Build(manifest io.Reader, validate bool) (kube.ResourceList, error) {
	if !validate {
		return s.buildServed(manifest)
	}
	resources, err := s.Interface.Build(manifest, true)
	if err != nil || s.checked {
		return resources, err
	}
	s.checked = true
	var current kube.ResourceList
	if deployed := s.release.deployed(); deployed != nil {
		if current, err = s.buildServed(strings.NewReader(deployed.Manifest)); err != nil {
			return nil, err
		}
	}
	added := resources.Difference(current).Filter(func(info *resource.Info) bool { return info.Name != "" })
	return resources, s.by.Adopt(s.ctx, objectsOf(added))
}

// buildServed reads a stored manifest as today's cluster can: a version that is no
// longer served becomes the preferred one, and such a kind has no objects left.
func (s *supervised) buildServed(manifest io.Reader) (kube.ResourceList, error) {
	text, err := io.ReadAll(manifest)
	if err != nil {
		return nil, err
	}
	resources, buildErr := s.Interface.Build(bytes.NewReader(text), false)
	if buildErr == nil {
		return resources, nil
	}
	objects, err := release.Objects(text)
	if err != nil {
		return nil, buildErr
	}
	mapper, err := s.release.cluster.ToRESTMapper()
	if err != nil {
		return nil, err
	}
	var served bytes.Buffer
	for _, obj := range objects {
		mapping, err := prune.Resolve(mapper, obj.GroupVersionKind())
		if mapping != nil {
			obj.SetGroupVersionKind(mapping.GroupVersionKind)
			err = json.NewEncoder(&served).Encode(obj)
		}
		if err != nil {
			return nil, err
		}
	}
	return s.Interface.Build(&served, false)
}

func (s *supervised) Create(resources kube.ResourceList, options ...kube.ClientCreateOption) (*kube.Result, error) {
	if err := s.admit(resources); err != nil {
		return &kube.Result{}, err
	}
	return s.Interface.Create(resources, options...)
}

func (s *supervised) admit(resources kube.ResourceList) error {
	return s.by.Admit(s.ctx, objectsOf(resources), !s.serverSide)
}

func (s *supervised) GetWaiter(kube.WaitStrategy) (kube.Waiter, error) { return s, nil }

func (s *supervised) Wait(resources kube.ResourceList, _ time.Duration) error {
	stored, err := s.release.config.Releases.Last(s.release.ref.ReleaseName)
	if err != nil {
		return err
	}
	if last, ok := stored.(*releasev1.Release); ok {
		if err := s.release.record(last, last.Info.Status, errAwaiting.Error()); err != nil {
			return err
		}
	}
	err = s.by.Ready(s.ctx, objectsOf(resources))
	if err != nil && interrupted(s.ctx) && !errors.Is(context.Cause(s.ctx), ErrAbandoned) {
		// Helm would record the revision as failed. It stays pending, for Resume.
		s.release.config.Releases.Driver = frozen{s.release.config.Releases.Driver}
	}
	return err
}

// frozen is a store whose revisions do not change.
type frozen struct{ driver.Driver }

func (frozen) Update(string, helmrelease.Releaser) error { return nil }

func (s *supervised) WaitWithJobs(resources kube.ResourceList, timeout time.Duration) error {
	return s.Wait(resources, timeout)
}

func (s *supervised) WatchUntilReady(resources kube.ResourceList, _ time.Duration) error {
	return s.by.Finished(s.ctx, objectsOf(resources))
}

func (s *supervised) WaitForDelete(resources kube.ResourceList, _ time.Duration) error {
	return s.by.Gone(s.ctx, objectsOf(resources))
}

func (r *Release) build(manifest string) (kube.ResourceList, error) {
	r.cluster.discovery.Invalidate()
	return r.config.KubeClient.Build(strings.NewReader(manifest), false)
}

func objectsOf(resources kube.ResourceList) []*unstructured.Unstructured {
	objects := make([]*unstructured.Unstructured, len(resources))
	for i, info := range resources {
		objects[i] = objectOf(info)
	}
	return objects
}

// objectOf returns the very object that Helm sends, which it always builds unstructured.
func objectOf(info *resource.Info) *unstructured.Unstructured {
	obj := info.Object.(*unstructured.Unstructured)
	if !info.Namespaced() {
		obj.SetNamespace("")
	}
	return obj
}
