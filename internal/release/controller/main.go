package controller

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/kubeconfig"
	"github.com/crlift/crlift/internal/kube/probe"
	"github.com/crlift/crlift/internal/release/rollout"
)

// name is that of the command, its Lease and its field manager.
const name = "crlift-release"

type flags struct {
	cluster                 kubeconfig.Flags
	namespace               string
	metricsAddr, healthAddr string
	metricsSecure           bool
}

// runError is a failure of the running controller, as opposed to a wrong call.
type runError struct{ error }

// Main runs crlift-release and returns its exit code: 2 for a wrong call, 1 for a failure.
func Main() int {
	cmd := NewCommand()
	err := cmd.Execute()
	if err == nil {
		return 0
	}
	cmd.PrintErrf("%s: %v\n", name, err)
	if errors.As(err, &runError{}) {
		return 1
	}
	return 2
}

// NewCommand returns the crlift-release command.
func NewCommand() *cobra.Command {
	var f flags
	cmd := &cobra.Command{
		Use:   name,
		Short: "Run the Releases of every namespace, each as its own service account",
		Example: `  # Outside a cluster, with no listeners
  crlift-release --kubeconfig admin.conf --namespace crlift-system --metrics-addr 0 --health-addr 0`,
		Args:          cobra.NoArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(*cobra.Command, []string) error {
			config, namespace, err := f.cluster.Load()
			if err != nil {
				return err
			}
			f.namespace = namespace
			if err := f.serve(ctrl.SetupSignalHandler(), config); err != nil {
				return runError{err}
			}
			return nil
		},
	}
	f.cluster.Register(cmd.Flags(), "`namespace` of the Lease that elects the leader (default the kubeconfig's, or the pod's)")
	cmd.AddCommand(newRenderCommand())
	cmd.CompletionOptions.DisableDefaultCmd = true
	cmd.Flags().StringVar(&f.metricsAddr, "metrics-addr", ":8080", "`address` of /metrics, or 0 for none")
	cmd.Flags().BoolVar(&f.metricsSecure, "metrics-secure", false, "serve /metrics over HTTPS, to callers that Kubernetes authorizes")
	cmd.Flags().StringVar(&f.healthAddr, "health-addr", ":8081", "`address` of /healthz and /readyz, or 0 for none")
	return cmd
}

func (f *flags) serve(ctx context.Context, config *rest.Config) error {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	klog.SetLogger(ctrl.Log)

	metrics := metricsserver.Options{BindAddress: f.metricsAddr, SecureServing: f.metricsSecure}
	if f.metricsSecure {
		metrics.FilterProvider = filters.WithAuthenticationAndAuthorization
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:                        v1alpha1.NewScheme(),
		Metrics:                       metrics,
		HealthProbeBindAddress:        f.healthAddr,
		LeaderElection:                true,
		LeaderElectionID:              name,
		LeaderElectionNamespace:       f.namespace,
		LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return err
	}
	// A standby is ready too: the leader waits for that when it replaces itself.
	// It must be able to read Releases, so that a broken successor never takes over.
	readsReleases := func(request *http.Request) error {
		_, err := mgr.GetCache().GetInformer(request.Context(), &v1alpha1.Release{})
		return err
	}
	err = errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("releases", probe.Logged(readsReleases)), setup(mgr), rollout.Setup(mgr))
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}
