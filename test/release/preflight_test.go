package release_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/crlift/crlift/test/harness"
)

// plan runs `crlift plan -f` and returns what it prints.
func (w *world) plan(version, spec string, wantCode int, flags ...string) string {
	w.Helper()
	binary, err := harness.Binary("crlift")
	must(w.T, err)
	return w.planWith(binary, version, spec, wantCode, flags...)
}

func (w *world) planWith(binary, version, spec string, wantCode int, flags ...string) string {
	w.Helper()
	w.write("release.yaml", releaseOf(version, spec))
	cmd := exec.Command(binary, "plan", "-f", filepath.Join(w.dir, "release.yaml"), "--kubeconfig", w.kubeconfig)
	cmd.Args, cmd.Env = append(cmd.Args, flags...), []string{"HOME=" + w.dir}
	out, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != wantCode {
		w.Fatalf("crlift plan: exit code %d, want %d\n%s", got, wantCode, out)
	}
	w.Logf("crlift plan:\n%s", out)
	return string(out)
}

// requests counts what passes through a proxy in front of the API server.
type requests struct {
	sync.Mutex
	reads, dryRuns int
	writes         []string
}

// countRequests sends the world's commands through a proxy.
func (w *world) countRequests() *requests {
	server, err := url.Parse(cluster.Config.Host)
	must(w.T, err)
	proxy, counted := httputil.NewSingleHostReverseProxy(server), &requests{}
	proxy.Transport, err = rest.TransportFor(cluster.Config)
	must(w.T, err)
	front := httptest.NewTLSServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		counted.Lock()
		switch {
		case request.Method == http.MethodGet:
			counted.reads++
		case request.URL.Query().Get("dryRun") == "All":
			counted.dryRuns++
		default:
			counted.writes = append(counted.writes, request.Method+" "+request.URL.Path)
		}
		counted.Unlock()
		proxy.ServeHTTP(reply, request)
	}))
	w.Cleanup(front.Close)
	w.kubeconfig = filepath.Join(w.dir, "proxy.kubeconfig")
	must(w.T, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"proxy": {Server: front.URL, InsecureSkipTLSVerify: true}},
		Contexts: map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy"}}, CurrentContext: "proxy",
	}, w.kubeconfig))
	return counted
}

func TestAPlanShowsWhatTheReleaseThenDoes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	secret := func(value string) string {
		return "apiVersion: v1\nkind: Secret\nmetadata: {name: key}\nstringData: {key: " + value + "}"
	}
	app := func(version string) string {
		return "\n- {name: app, steps: [{name: app, chart: {repository: $HTTP, name: app, version: " + version + "}}]}"
	}
	w.write("crds", sized, configMap("old", ""))
	w.publish("app", "1.0.0", files{"templates/all.yaml": stream(configMap("settings", "level: low"), configMap("dropped", ""), secret("first"))})
	w.upgrade("1.0.0", phasesOf("crds")+app("1.0.0")).succeeds()
	w.apply(gadget("v1", "one", "{size: 3}"))

	// None of the new objects could be applied to today's cluster.
	w.write("crds", replicated, "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-new}}", "{apiVersion: v1, kind: ConfigMap, metadata: {name: new, namespace: $NS-new}}")
	w.write("patches", gadgetPatches("2.0.0", renameSize), gadget("v1", "two", "{replicas: 1}"))
	const looksUp = `seen: '{{ (lookup "v1" "ConfigMap" .Release.Namespace "settings").metadata.name }}'`
	w.publish("app", "2.0.0", files{"templates/all.yaml": stream(configMap("settings", "level: high, "+looksUp), secret("second"))})
	spec := "preflight: Fail\n" + phasesOf("crds", "patches") + app("2.0.0")

	counted := w.countRequests()
	out := w.plan("2.0.0", spec, 0)
	w.contains(out, "Release $NS/app 2.0.0 (1.0.0 is installed)",
		"update CustomResourceDefinition gadgets.$NS.example.com: bridged until the last phase", "- /spec/versions/v1/schema/openAPIV3Schema/properties/spec/properties/size",
		"create ConfigMap $NS-new/new", "create Gadget $NS/two", "Would migrate 1 object from 1.0.0: $NS/one", "+ /spec/replicas: 3",
		`- /data/level: "low"`, `+ /data/level: "high"`, `+ /data/seen: "settings"`, `+ /data/key: "(hidden)"`,
		"delete ConfigMap $NS/dropped", "delete ConfigMap $NS/old", "0 blockers, 0 warnings")
	counted.Lock()
	t.Logf("%d reads, %d dry runs, %d writes", counted.reads, counted.dryRuns, len(counted.writes))
	if len(counted.writes) > 0 || counted.dryRuns == 0 {
		t.Errorf("%d dry runs, and the writes %v", counted.dryRuns, counted.writes)
	}
	counted.Unlock()

	w.kubeconfig = cluster.Kubeconfig
	w.upgrade("2.0.0", spec).succeeds()
	w.want("$NS.example.com/v1 Gadget one", "spec", "{replicas: 3}")
	w.want("v1 ConfigMap settings", "data", "{level: high, seen: settings}")
	w.wantAbsent("v1 ConfigMap dropped", "v1 ConfigMap old")

	binary, err := harness.Binary("crlift")
	must(t, err)
	alone := filepath.Join(w.dir, "crlift")
	if os.Link(binary, alone) != nil {
		must(t, exec.Command("cp", binary, alone).Run())
	}
	w.contains(w.planWith(alone, "2.0.0", spec, 1), "rendered by the program crlift-release")
}

func TestThePreflightNamesEveryBlockerBeforeAnyChange(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	binding := func(role string) string {
		return "apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {name: reader}\nroleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: " + role + "}"
	}
	w.apply(sized, inNamespace(binding("view")))
	w.applySoon(gadget("v1", "one", "{size: 3}"))
	w.write("first", configMap("first", ""))
	w.write("rest", replicated, binding("edit"), gadget("v1", "two", "{colour: red}"), "{apiVersion: $NS.example.com/v1, kind: Unknown, metadata: {name: a}}")
	blockers := []string{
		"RoleBinding $NS/reader changes an immutable field", "Gadget $NS/two: CRD gadgets.$NS.example.com does not declare spec.colour",
		`no matches for kind "Unknown"`, "the final CRD gadgets.$NS.example.com erases /spec/size", "$NS/one",
	}
	w.contains(w.plan("2.0.0", phasesOf("first", "rest"), 1), blockers...)
	w.upgrade("2.0.0", "preflight: Fail\n"+phasesOf("first", "rest")).fails(blockers...)
	w.wantPhases("first=Pending rest=Failed")
	w.wantAbsent("v1 ConfigMap first")
	w.want(gadgetCRD, "metadata.generation", "1")

	// By default they are reported, and the Release goes as far as it can.
	w.write("rest", binding("edit"))
	w.upgrade("2.0.0", phasesOf("first", "rest")).fails("predicted to fail: phase rest, step rest: " + blockers[0])
	w.wantPhases("first=Succeeded rest=Failed")

	spec := "preflight: Fail\nphases: [{name: rest, steps: [{name: rest, manifests: {path: rest}, recreate: [{kind: RoleBinding, name: reader}]}]}]"
	w.contains(w.plan("2.0.0", spec, 0), "recreate RoleBinding $NS/reader")
	w.upgrade("2.0.0", spec).succeeds()
	w.want(theRelease, "status.blockers", "null")
}

func TestThePreflightNamesEveryMissingRight(t *testing.T) {
	t.Parallel()
	w := newWorldWithoutRights(t)
	w.write("all", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: new}}", deployment("operator", "1"))
	out := w.plan("1.0.0", phasesOf("all"), 1)
	w.contains(out, "upgrader may not get configmaps in namespace $NS", "may not get, create, patch serviceaccounts", "may not get, create, patch deployments.apps")
	if got := strings.Count(out, "Blocker:"); got != 3 {
		t.Errorf("%d blockers, want 3", got)
	}

	// This set can get no dry run, since its CRD is yet to come.
	w.grantEverywhere(`{apiGroups: [apiextensions.k8s.io, crlift.dev], resources: ["*"], verbs: [get, create, patch]}`)
	w.write("all", replicated, gadgetPatches("2.0.0", "patches: []"))
	w.contains(w.plan("2.0.0", phasesOf("all"), 1), "may not update gadgets.$NS.example.com cluster-wide, which the writer of PatchSet")
}
