package serve

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/conversion"
	"github.com/crlift/crlift/internal/kube/probe"
	"github.com/crlift/crlift/internal/patchset/catalog"
	"github.com/crlift/crlift/internal/serve/certs"
)

// server is one replica.
type server struct {
	Options
	config *rest.Config
	// client has no cache.
	client      client.Client
	catalog     *catalog.Catalog
	conversions *conversion.Catalog
	certs       *certs.Rotator
	registrar   *registrar
	webhooks    drainingServer
	events      events.EventRecorder
	// cache is that of the replica's manager.
	cache client.Reader
	// holder is our name in the lease.
	holder string
	// self is the user that this process runs as.
	self authenticationv1.UserInfo
}

// Run serves until ctx ends. The options must be valid.
func Run(ctx context.Context, config *rest.Config, opts Options) error {
	s, err := newServer(config, opts)
	if err != nil {
		return err
	}
	switch err := s.preflight(ctx); {
	case errors.Is(ctx.Err(), context.Canceled):
		return nil
	case err != nil:
		return err
	}
	mgr, err := s.newManager()
	if err != nil {
		return err
	}
	s.cache, s.events = mgr.GetCache(), mgr.GetEventRecorder("crlift")
	ready := &readiness{server: s, listening: mgr.GetWebhookServer().StartedChecker(), done: make(chan struct{})}
	s.serveAdmission(mgr.GetWebhookServer())
	s.serveConversion(mgr.GetWebhookServer())
	exportExpiry(s.certs)
	if err := errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("admission", probe.Logged(ready.check)),
		mgr.Add(s.certs),
		mgr.Add(ready),
		mgr.Add(untilStopped(ctx, s.runElection)),
		mgr.Add(untilStopped(ctx, func(ctx context.Context) error { return s.bootstrap(ctx, ready.done) })),
		s.setupPreloading(mgr),
	); err != nil {
		return err
	}

	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	context.AfterFunc(ctx, func() {
		ready.stopping.Store(true)
		if opts.WebhookURL == "" {
			log.Log.Info("Draining", "atMost", maxDrainTime.String())
			s.webhooks.drain()
		}
		stop()
	})
	return mgr.Start(serving)
}

// untilStopped ends work with the signal, while admission goes on draining.
func untilStopped(signal context.Context, work manager.RunnableFunc) manager.RunnableFunc {
	return func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(signal, cancel)()
		return work(ctx)
	}
}

func newServer(config *rest.Config, opts Options) (*server, error) {
	c, err := client.New(config, client.Options{Scheme: v1alpha1.NewScheme(), FieldOwner: "crlift"})
	if err != nil {
		return nil, err
	}
	s := &server{Options: opts, config: config, client: c, catalog: catalog.New(c, opts.Namespace), conversions: conversion.NewCatalog(c), holder: opts.identity()}
	s.certs = &certs.Rotator{Host: opts.host(), Interval: min(10*time.Second, opts.CALifetime/20), Load: certs.Dir(opts.CertDir).Load}
	if opts.CertDir == "" {
		secret := &certs.Secret{Client: c, Key: client.ObjectKey{Namespace: opts.Namespace, Name: SecretName}, Hosts: opts.hosts(), Lifetime: opts.CALifetime}
		s.certs.Load = secret.Load
	}
	s.registrar = &registrar{client: c, catalog: s.catalog, conversions: s.conversions, clientConfig: opts.clientConfig, cas: s.certs.CAs}
	s.certs.Publish = func(ctx context.Context, cas []*x509.Certificate) ([][]byte, error) {
		return s.registrar.publish(ctx, s.cache, cas)
	}
	return s, nil
}

// preflight reports errors of the setup in one line, before any controller starts.
func (s *server) preflight(ctx context.Context) error {
	unreachable := func(err error) bool {
		_, network := errors.AsType[*net.OpError](err)
		return ctx.Err() == nil && (network || apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err) || apierrors.IsInternalError(err))
	}
	return retry.OnError(wait.Backoff{Duration: time.Second, Steps: 10}, unreachable, func() error {
		switch err := s.client.List(ctx, &v1alpha1.PatchSetList{}, client.Limit(1)); {
		case meta.IsNoMatchError(err):
			return errors.New("the PatchSet CRD is not installed; run `crlift manifests --crds | kubectl apply --server-side -f -`")
		case err != nil:
			return fmt.Errorf("listing PatchSets: %w", err)
		}
		var review authenticationv1.SelfSubjectReview
		if err := s.client.Create(ctx, &review); err != nil {
			return fmt.Errorf("asking who we are: %w", err)
		}
		s.self = review.Status.UserInfo
		return s.certs.Init(ctx)
	})
}

func (s *server) newManager() (manager.Manager, error) {
	serveCertificate := []func(*tls.Config){func(c *tls.Config) { c.GetCertificate = s.certs.GetCertificate }}
	host, port, err := splitAddress(s.WebhookAddr)
	if err != nil {
		return nil, err
	}
	s.webhooks.Server = ctrlwebhook.NewServer(ctrlwebhook.Options{Host: host, Port: port, TLSOpts: serveCertificate})
	opts := s.managerOptions()
	opts.WebhookServer = &s.webhooks
	opts.HealthProbeBindAddress = s.HealthAddr
	opts.Metrics.BindAddress = s.MetricsAddr
	if s.MetricsSecure {
		opts.Metrics.SecureServing, opts.Metrics.TLSOpts = true, serveCertificate
		opts.Metrics.FilterProvider = filters.WithAuthenticationAndAuthorization
	}
	return manager.New(s.config, opts)
}

// managerOptions are common to the replica's manager and the leader's.
func (s *server) managerOptions() manager.Options {
	return manager.Options{
		Scheme:         s.client.Scheme(),
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return s.client.RESTMapper(), nil },
		Metrics:        metricsserver.Options{BindAddress: off},
		// Each term as leader makes the controllers anew.
		Controller: config.Controller{SkipNameValidation: new(true)},
		Cache: cache.Options{ByObject: map[client.Object]cache.ByObject{
			&appsv1.ControllerRevision{}: {Namespaces: map[string]cache.Config{s.Namespace: {}}},
			catalog.CRDMetadata():        {Transform: trimCRD},
		}},
	}
}

// trimCRD drops the metadata that can be as large as the CRD itself.
func trimCRD(obj any) (any, error) {
	if crd, ok := obj.(client.Object); ok {
		crd.SetAnnotations(nil)
		crd.SetManagedFields(nil)
	}
	return obj, nil
}
