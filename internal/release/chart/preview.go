package chart

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	kubefake "helm.sh/helm/v4/pkg/kube/fake"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"

	"github.com/crlift/crlift/internal/release"
)

// Preview renders the chart for this cluster once it also serves apiVersions. It only reads.
func (r *Release) Preview(ctx context.Context, archive Archive, apiVersions []string) (_ *release.Rendered, err error) {
	rendered := &release.Rendered{Installed: r.Installed(), ClientSide: !r.serverSide()}
	if rendered.Definitions, err = r.Definitions(archive); err != nil {
		return nil, err
	}
	for _, obj := range rendered.Definitions {
		apiVersions = slices.Concat(apiVersions, release.APIVersions(obj))
	}
	revision, err := r.render(ctx, archive, apiVersions)
	if err != nil {
		return nil, err
	}
	if rendered.Objects, err = release.Objects([]byte(revision.Manifest)); err != nil {
		return nil, fmt.Errorf("the rendered templates: %w", err)
	}
	r.markOwned(rendered.Objects)

	events := []releasev1.HookEvent{releasev1.HookPreInstall, releasev1.HookPostInstall}
	if r.upgradable() {
		events = []releasev1.HookEvent{releasev1.HookPreUpgrade, releasev1.HookPostUpgrade}
		deployed, latest := r.Deployed()
		rendered.Deployed = deployed
		if step, _, _ := strings.Cut(r.last().Labels[stepLabel], "."); latest && r.MadeBy(step) {
			rendered.Step = step
		}
		if rendered.Previous, err = release.Objects([]byte(cmp.Or(r.deployed(), r.last()).Manifest)); err != nil {
			return nil, fmt.Errorf("reading the Helm release %s: %w", r, err)
		}
		r.markOwned(rendered.Previous)
	}
	for _, hook := range revision.Hooks {
		if slices.ContainsFunc(hook.Events, func(event releasev1.HookEvent) bool { return slices.Contains(events, event) }) {
			// A hook may have only a generateName, and is then left out.
			objects, _ := release.Objects([]byte(hook.Manifest))
			rendered.Hooks = append(rendered.Hooks, objects...)
		}
	}
	return rendered, nil
}

// render lets the templates look objects up in the cluster. Helm itself gets no
// client, since it would refuse the kinds that are yet to be defined.
func (r *Release) render(ctx context.Context, archive Archive, apiVersions []string) (*releasev1.Release, error) {
	chart, err := archive.load()
	if err != nil {
		return nil, err
	}
	values, err := r.values()
	if err != nil {
		return nil, err
	}
	server, err := r.cluster.discovery.ServerVersion()
	if err != nil {
		return nil, err
	}
	served, err := action.GetVersionSet(r.cluster.discovery)
	if err != nil {
		return nil, err
	}
	config := action.NewConfiguration(action.ConfigurationSetLogger(r.config.Logger().Handler()))
	config.RESTClientGetter, config.Releases = r.cluster, storage.Init(driver.NewMemory())
	config.KubeClient = &kubefake.PrintingKubeClient{Out: io.Discard}
	config.Capabilities = common.DefaultCapabilities.Copy()
	config.Capabilities.KubeVersion = common.KubeVersion{Version: server.GitVersion, Major: server.Major, Minor: server.Minor}
	config.Capabilities.APIVersions = slices.Concat(served, apiVersions)

	install := action.NewInstall(config)
	install.DryRunStrategy, install.IsUpgrade, install.SkipCRDs = action.DryRunServer, r.upgradable(), true
	install.ReleaseName, install.Namespace = r.ref.ReleaseName, r.ref.Namespace
	rendered, err := install.RunWithContext(ctx, chart, values)
	if err != nil {
		return nil, err
	}
	revision, ok := rendered.(*releasev1.Release)
	if !ok {
		return nil, fmt.Errorf("helm rendered a %T", rendered)
	}
	return revision, nil
}
