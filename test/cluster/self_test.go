package cluster

import (
	"net"
	"slices"
	"strings"
)

const nextChartVersion = "9.0.0"

// upgradeItself has a Release replace crlift and its own controller, whose successor then installs an operator.
func (h *installation) upgradeItself() {
	repository := h.serveCharts()
	h.helm(h.chartArgs("upgrade", h.version, "patches.yaml", "--set", "release.enabled=true", "--wait", timeout)...)
	before := h.settle(system, releasePods, 1)

	h.save("operator.yaml", h.read("testdata/operator.yaml", "$COMMAND", "operator-"+h.version))
	release := h.save("release.yaml", h.read("testdata/release.yaml", "$REPOSITORY", repository, "$VERSION", nextChartVersion))
	h.replacing(2, func([]string) { h.Log(h.crlift("upgrade", "-f", release, "--timeout=10m")) })

	after := h.settle(system, releasePods, 1)
	if slices.Equal(before, after) {
		h.Errorf("the controller is still %v", after)
	}
	h.leader("crlift-release", after)
	h.settle(system, "app.kubernetes.io/version="+nextChartVersion, 3)
	h.settle("widgets", operatorPods, 1)
	for _, name := range []string{"crlift-crds", "crlift"} {
		if got := h.run("", "helm", "list", "--namespace", system, "--deployed", "--filter", "^"+name+"$"); !strings.Contains(got, name+"-"+nextChartVersion) {
			h.Errorf("%s is not deployed at %s:\n%s", name, nextChartVersion, got)
		}
	}
}

// serveCharts offers both charts at nextChartVersion from a pod, and returns the repository's URL.
func (h *installation) serveCharts() string {
	dir := h.TempDir()
	h.helm("package", chart("crlift-crds"), chart("crlift"), "--version", nextChartVersion, "--app-version", nextChartVersion, "--destination", dir)
	h.helm("repo", "index", dir)
	h.kubectl("create", "configmap", "charts", "-n", "widgets", "--from-file", dir)
	h.apply(h.read("testdata/repository.yaml"))
	h.settle("widgets", "app.kubernetes.io/name=charts", 1)
	return "http://" + net.JoinHostPort(h.kubectl("get", "-n", "widgets", "service/charts", "-o=jsonpath={.spec.clusterIP}"), "8080")
}
