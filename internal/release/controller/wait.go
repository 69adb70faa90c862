package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/release"
)

// waitFunc says why an object keeps the step waiting, or "". live is nil if it does not exist.
type waitFunc func(wanted, live *unstructured.Unstructured) (string, error)

// readFunc returns the state in which to judge an object, or nil.
type readFunc func(*unstructured.Unstructured) (*unstructured.Unstructured, error)

// awaitReady waits until all objects are ready at one time.
func (s step) awaitReady(ctx context.Context, objects []*unstructured.Unstructured) error {
	readiness, err := release.NewReadiness(s.Step, s.of.release.Spec.Version)
	if err != nil {
		return err
	}
	read, stop := s.reader(ctx, objects)
	defer stop()
	return s.await(ctx, objects, read, existing(func(live *unstructured.Unstructured) (string, error) {
		why, err := readiness.Waiting(live)
		if !release.IsCRD(live) {
			return why, err
		}
		if s.remember(live); why == "" && err == nil {
			return s.undiscovered(live)
		}
		return why, err
	}))
}

func (s step) awaitFinished(ctx context.Context, objects []*unstructured.Unstructured) error {
	read, stop := s.reader(ctx, objects)
	defer stop()
	return s.await(ctx, objects, read, existing(release.Finished))
}

func (s step) awaitGone(ctx context.Context, objects []*unstructured.Unstructured) error {
	named := slices.DeleteFunc(slices.Clone(objects), func(obj *unstructured.Unstructured) bool { return obj.GetName() == "" })
	read := func(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) { return s.get(ctx, obj) }
	return s.await(ctx, named, read, func(_, live *unstructured.Unstructured) (string, error) {
		if live != nil {
			return "it is not deleted yet", nil
		}
		return "", nil
	})
}

func existing(waiting func(*unstructured.Unstructured) (string, error)) waitFunc {
	return func(wanted, live *unstructured.Unstructured) (string, error) {
		switch {
		case live != nil:
			return waiting(live)
		case isJob(wanted):
			return "", errJobVanished
		}
		return "", errors.New("it was deleted")
	}
}

// await asks again only about the objects that it waits for, and about the
// others once more at the end. A Job that has completed may be gone by then.
func (s step) await(ctx context.Context, objects []*unstructured.Unstructured, read readFunc, waiting waitFunc) error {
	all, pending := slices.Clone(objects), objects
	round := func() (string, error) {
		var still []*unstructured.Unstructured
		var reasons []string
		for _, obj := range pending {
			live, err := read(obj)
			if err != nil {
				return "", err
			}
			why, err := waiting(obj, live)
			switch {
			case err != nil:
				return "", fmt.Errorf("%s failed: %w", describe(obj), err)
			case why != "":
				still, reasons = append(still, obj), append(reasons, describe(obj)+": "+why)
			case isJob(obj):
				all = slices.DeleteFunc(all, func(other *unstructured.Unstructured) bool { return other == obj })
			}
		}
		pending = still
		return waitingFor(reasons), nil
	}
	return poll(ctx, s.note, func() (string, error) {
		partial := len(pending) < len(all)
		why, err := round()
		if why == "" && err == nil && partial {
			pending = slices.Clone(all)
			return round()
		}
		return why, err
	})
}

// undiscovered says which version of an established CRD clients cannot find yet.
func (s step) undiscovered(crd *unstructured.Unstructured) (string, error) {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	versions, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	list, _ := versions.([]any)
	for _, item := range list {
		version, _ := item.(map[string]any)
		if name, _ := version["name"].(string); version["served"] == true {
			_, err := s.of.cluster.RESTMapper().RESTMapping(schema.GroupKind{Group: group, Kind: kind}, name)
			if meta.IsNoMatchError(err) || release.Transient(err) {
				return "version " + name + " is not served yet", nil
			} else if err != nil {
				return "", err
			}
		}
	}
	return "", nil
}

// get returns the cluster's copy of obj, or nil.
func (s step) get(ctx context.Context, obj *unstructured.Unstructured) (live *unstructured.Unstructured, err error) {
	err = retry(ctx, s.note, func() error {
		live = &unstructured.Unstructured{}
		live.SetGroupVersionKind(obj.GroupVersionKind())
		err := s.of.cluster.Get(ctx, client.ObjectKeyFromObject(obj), live)
		if apierrors.IsNotFound(err) {
			live, err = nil, nil
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", describe(obj), err)
	}
	return live, nil
}

func isJob(obj *unstructured.Unstructured) bool {
	return obj.GroupVersionKind().GroupKind() == release.JobKind
}

func describe(obj *unstructured.Unstructured) string { return release.Describe(release.RefOf(obj)) }
