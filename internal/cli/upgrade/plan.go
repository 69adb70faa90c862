package upgrade

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/release"
	"github.com/crlift/crlift/internal/release/preflight"
)

const renderer = "crlift-release"

// Plan predicts what Run would do, with reads and dry runs. namespace is for a Release without one.
func (b *Bundle) Plan(ctx context.Context, config *rest.Config, namespace string) (*preflight.Report, error) {
	c, err := client.New(config, client.Options{Scheme: v1alpha1.NewScheme(), FieldOwner: "crlift"})
	if err != nil {
		return nil, err
	}
	b.Release.Namespace = cmp.Or(b.Release.Namespace, namespace)
	rel, refusal := b.try(ctx, c)
	if _, answered := errors.AsType[*apierrors.StatusError](refusal); refusal != nil && !answered && !errors.Is(refusal, errNoCRD) {
		return nil, refusal
	}
	// The stored Release has the progress, whether or not it would take the spec.
	b.Release.Spec.DeepCopyInto(&rel.Spec)
	phases, err := release.Plan(rel)
	if err != nil {
		return nil, err
	}
	in := preflight.Input{
		Release: rel, Phases: phases, Progress: release.Resume(rel, phases), Recheck: !rel.Status.Running,
		Account: release.Account(config, rel), ConfigMaps: b.configMaps,
	}
	if slices.ContainsFunc(phases, func(p release.Phase) bool {
		return slices.ContainsFunc(p.Steps, func(s release.Step) bool { return s.Chart != nil })
	}) {
		if in.Render, err = localRenderer(in.Account, rel.Namespace); err != nil {
			return nil, err
		}
	}
	others := &v1alpha1.ReleaseList{}
	unlisted := c.List(ctx, others)
	in.Others = slices.DeleteFunc(others.Items, func(other v1alpha1.Release) bool { return other.UID == rel.UID })

	report, err := preflight.Run(ctx, in)
	if err != nil {
		return nil, err
	}
	if refusal != nil {
		report.Blockers = slices.Insert(report.Blockers, 0, preflight.Finding{Message: "the Release cannot be written: " + refusal.Error()})
	} else if err := release.CheckVersion(rel); err != nil {
		report.Blockers = slices.Insert(report.Blockers, 0, preflight.Finding{Message: err.Error()})
	}
	if rel.Spec.Suspend {
		report.Warnings = append(report.Warnings, preflight.Finding{Message: "nothing happens until spec.suspend is unset"})
	}
	if unlisted != nil && refusal == nil {
		report.Warnings = append(report.Warnings, preflight.Finding{Message: "what other Releases own is not known: " + unlisted.Error()})
	}
	return report, nil
}

// localRenderer runs the crlift-release that lies next to this program, or else on the PATH.
func localRenderer(account *rest.Config, namespace string) (preflight.RenderFunc, error) {
	self, _ := os.Executable()
	program, err := exec.LookPath(filepath.Join(filepath.Dir(self), renderer))
	if err != nil {
		if program, err = exec.LookPath(renderer); err != nil {
			return nil, fmt.Errorf("a chart is rendered by the program %s, which is neither next to crlift nor on the PATH; install the one of the same version", renderer)
		}
	}
	kubeconfig, err := kubeconfigOf(account)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, step release.Step, apiVersions []string) (*release.Rendered, error) {
		request, err := json.Marshal(release.RenderRequest{Kubeconfig: kubeconfig, Namespace: namespace, Chart: step.Chart, Self: step.Self, APIVersions: apiVersions})
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, step.Limit())
		defer cancel()
		var complaint strings.Builder
		cmd := exec.CommandContext(ctx, program, "render")
		cmd.Stdin, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(request), &complaint, time.Second
		reply, err := cmd.Output()
		if err != nil {
			return nil, errors.New(cmp.Or(strings.TrimSpace(complaint.String()), fmt.Sprintf("%s: %v", program, cmp.Or(ctx.Err(), err))))
		}
		rendered := &release.Rendered{}
		if err := json.Unmarshal(reply, rendered); err != nil {
			return nil, fmt.Errorf("reading the reply of %s: %w", program, err)
		}
		return rendered, nil
	}, nil
}

// kubeconfigOf describes a connection whatever flags and files it came from.
func kubeconfigOf(config *rest.Config) ([]byte, error) {
	cluster := &clientcmdapi.Cluster{
		Server: config.Host, TLSServerName: config.ServerName, InsecureSkipTLSVerify: config.Insecure,
		CertificateAuthority: config.CAFile, CertificateAuthorityData: config.CAData,
	}
	if request, err := http.NewRequest(http.MethodGet, config.Host, nil); err == nil && config.Proxy != nil {
		if proxy, _ := config.Proxy(request); proxy != nil {
			cluster.ProxyURL = proxy.String()
		}
	}
	user := &clientcmdapi.AuthInfo{
		ClientCertificate: config.CertFile, ClientCertificateData: config.CertData, ClientKey: config.KeyFile, ClientKeyData: config.KeyData,
		Token: config.BearerToken, TokenFile: config.BearerTokenFile, Username: config.Username, Password: config.Password,
		AuthProvider: config.AuthProvider, Exec: config.ExecProvider, Impersonate: config.Impersonate.UserName,
	}
	const name = "plan"
	return clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: cluster}, AuthInfos: map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts: map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}}, CurrentContext: name,
	})
}
