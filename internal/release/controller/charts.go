package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/versions"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/chart"
)

// helmPatience is the least age at which someone else's pending revision counts as abandoned.
const helmPatience = 15 * time.Minute

func (s step) deployChart(ctx context.Context, resumed bool) (outcome, error) {
	if s.repeatsSelf() {
		return outcome{v1alpha1.StateSkipped, "the Helm release belongs to the self phase"}, nil
	}
	unlock, err := s.lockHelmRelease(ctx)
	if err != nil {
		return outcome{}, err
	}
	defer unlock()
	helm, err := s.idleHelmRelease(ctx)
	if err != nil {
		return outcome{}, err
	}
	if s.Self && (!resumed || !helm.MadeBy(s.Digest)) {
		if ended, err := s.skipSelf(ctx, helm); ended.state != "" || err != nil {
			return ended, err
		}
	}
	var kept []v1alpha1.ObjectReference
	opts := chart.Options{Step: s.Digest, Supervisor: s.supervisor(&kept), Again: !resumed}
	complete, err := helm.Resume(ctx, opts)
	if err != nil {
		return outcome{}, err
	}
	if !complete {
		if err := s.deploy(ctx, helm, opts); err != nil {
			return outcome{}, err
		}
	}
	verb := "deployed"
	if s.Self {
		verb = "upgraded to"
	}
	message := fmt.Sprintf("%s %s %s as revision %d of %s%s", verb, s.Chart.Name, s.Chart.Version, helm.Revision(), helm, s.bridged())
	if len(kept) > 0 {
		message += "; no longer in the chart, but not deleted since they may hold data: " + describeAll(kept)
	}
	return outcome{v1alpha1.StateSucceeded, message}, nil
}

func (s step) deploy(ctx context.Context, helm *chart.Release, opts chart.Options) error {
	archive, err := s.archive(ctx)
	if err != nil {
		return err
	}
	definitions, err := s.crdFolder(helm, archive)
	if err != nil {
		return err
	}
	// Helm reports a chart or values that cannot be read.
	if nulled, _ := helm.NulledDefaults(archive); len(nulled) > 0 {
		s.of.event(ctx, corev1.EventTypeWarning, "DefaultRemoved", fmt.Sprintf("%s: null also removes the chart's default for %s; to have that, set it as the value", s, strings.Join(nulled, ", ")))
	}
	// This is recorded with the step's claims, before anything is written.
	if _, known := s.of.previousRevision(s.HelmKey()); !known && !s.Self && s.of.progress.RollingBackFrom == "" {
		s.of.progress.PreviousRevisions = append(s.of.progress.PreviousRevisions,
			v1alpha1.HelmRevision{Namespace: s.Chart.Namespace, ReleaseName: s.Chart.ReleaseName, Revision: helm.InPlace()})
	}
	// Helm itself never upgrades crds/.
	if _, err := s.applyAll(ctx, definitions, false); err != nil {
		return err
	}
	// An account that may not read the namespace is not meant to create it.
	err = retry(ctx, s.note, func() error {
		err := s.of.cluster.Get(ctx, client.ObjectKey{Name: s.Chart.Namespace}, &corev1.Namespace{})
		if opts.CreateNamespace = apierrors.IsNotFound(err); release.Transient(err) {
			return err
		}
		return nil
	})
	if err != nil {
		return err
	}
	return helm.Deploy(ctx, archive, opts)
}

// crdFolder returns the objects under crds/, marked as this Release's since Helm does not mark them as its own.
func (s step) crdFolder(helm *chart.Release, archive chart.Archive) ([]*unstructured.Unstructured, error) {
	definitions, err := helm.Definitions(archive)
	if !s.Self {
		release.Mark(definitions, s.of.release)
	}
	return definitions, err
}

// skipSelf returns an outcome if one of crlift's own charts needs no upgrade.
func (s step) skipSelf(ctx context.Context, helm *chart.Release) (outcome, error) {
	if !helm.Installed() {
		return outcome{v1alpha1.StateSkipped, "not installed: there is no Helm release " + helm.String()}, nil
	}
	// Another Release may have needed a newer crlift, which must not be taken back.
	version, latest := helm.Deployed()
	newer := versions.Lower(s.Chart.Version, version)
	if !newer && (!latest || versions.Lower(version, s.Chart.Version)) {
		return outcome{}, nil
	}
	objects, err := helm.Objects()
	if err != nil {
		return outcome{}, err
	}
	definitions, err := helm.OwnDefinitions()
	if err != nil {
		return outcome{}, err
	}
	message := fmt.Sprintf("left alone: %s is already at version %s", helm, version)
	s.status.Reason = v1alpha1.ReasonAlreadyInstalled
	return outcome{v1alpha1.StateSucceeded, message}, s.claim(ctx, append(objects, definitions...))
}

func (s step) repeatsSelf() bool {
	if s.Self || s.Chart == nil || s.of.release.Spec.Self == nil {
		return false
	}
	return s.HelmKey() == s.of.step(0, 0).HelmKey() || s.HelmKey() == s.of.step(0, 1).HelmKey()
}

// lockHelmRelease keeps two Releases from taking each other's pending revision for an abandoned one.
func (s step) lockHelmRelease(ctx context.Context) (unlock func(), err error) {
	stored, _ := s.of.helmLocks.LoadOrStore(s.HelmKey(), &sync.Mutex{})
	lock := stored.(*sync.Mutex)
	return lock.Unlock, poll(ctx, s.note, func() (string, error) {
		if lock.TryLock() {
			return "", nil
		}
		return "waiting for another Release to finish with the Helm release " + s.HelmKey().String(), nil
	})
}

func (s step) helmRelease(ctx context.Context) (*chart.Release, error) {
	helm, err := chart.Open(retrying(ctx, s.of.account, s.note), s.Chart, logr.ToSlogHandler(ctrl.LoggerFrom(ctx)))
	if revision, changed := s.of.previousRevision(s.HelmKey()); changed && err == nil {
		helm.Remember(revision, s.of.progress.RollingBackFrom != "")
	}
	return helm, err
}

// idleHelmRelease waits until nobody's helm command is at work on the release.
func (s step) idleHelmRelease(ctx context.Context) (helm *chart.Release, err error) {
	err = poll(ctx, s.note, func() (_ string, err error) {
		if helm, err = retryValue(ctx, s.note, func() (*chart.Release, error) { return s.helmRelease(ctx) }); err != nil {
			return "", err
		}
		if why := helm.Busy(max(s.Limit(), helmPatience)); why != "" {
			return fmt.Sprintf("waiting for helm to finish with %s: %s", helm, why), nil
		}
		return "", nil
	})
	return helm, err
}

// archive fetches the step's chart, once in a run.
func (s step) archive(ctx context.Context) (chart.Archive, error) {
	if archive, fetched := s.of.archives[s.Digest]; fetched {
		return archive, nil
	}
	var login map[string][]byte
	if s.Chart.SecretName != "" {
		secret, key := &corev1.Secret{}, client.ObjectKey{Namespace: s.of.release.Namespace, Name: s.Chart.SecretName}
		if err := retry(ctx, s.note, func() error { return s.of.cluster.Get(ctx, key, secret) }); err != nil {
			return nil, fmt.Errorf("reading Secret %s: %w", key, err)
		}
		// A Secret without data must not pass for no Secret.
		login = map[string][]byte{}
		maps.Copy(login, secret.Data)
	}
	archive, err := chart.Fetch(ctx, s.Chart, login)
	if err == nil {
		s.of.archives[s.Digest] = archive
	}
	return archive, err
}

// chartObjects returns the objects of a chart step: as deployed once it is done,
// and else as far as rendering it now can tell.
func (s step) chartObjects(ctx context.Context) ([]*unstructured.Unstructured, error) {
	helm, err := s.helmRelease(ctx)
	if err != nil {
		return nil, err
	}
	archive, err := s.archive(ctx)
	if err != nil {
		return nil, err
	}
	objects, err := s.crdFolder(helm, archive)
	if !s.status.State.Done() {
		rendered, renderErr := helm.Render(ctx, archive)
		return append(objects, rendered...), errors.Join(err, renderErr)
	}
	hooks, hooksErr := helm.Hooks()
	templates, templatesErr := helm.Objects()
	return slices.Concat(objects, hooks, templates), errors.Join(err, hooksErr, templatesErr)
}
