package release_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// helm returns the configuration of a user's helm command.
func (w *world) helm() *action.Configuration {
	w.Helper()
	flags := &genericclioptions.ConfigFlags{KubeConfig: &cluster.Kubeconfig, Namespace: &w.ns, CacheDir: new(w.TempDir())}
	config := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	must(w.T, config.Init(flags.WithDiscoveryQPS(-1), w.ns, "secret"))
	return config
}

func TestAChartThatWasRolledBackByHandIsDeployedAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, version := range []string{"1.0.0", "2.0.0"} {
		w.publish("app", version, files{"templates/all.yaml": configMap("operator", "version: "+version)})
	}
	w.upgrade("1.0.0", "phases:"+chartPhases("1.0.0", "app")).succeeds()
	w.write("last", deployment("last", "2"))
	run := w.upgrade("2.0.0", "phases:"+chartPhases("2.0.0", "app")+strings.TrimPrefix(phasesOf("last"), "phases:"))
	w.await("waiting for Deployment $NS/last")
	rollback := action.NewRollback(w.helm())
	rollback.WaitStrategy = kube.HookOnlyStrategy
	must(t, rollback.Run("app"))
	w.want("v1 ConfigMap operator", "data.version", "1.0.0")
	w.rollOut(w.key("last"))
	run.succeeds()
	w.want("v1 ConfigMap operator", "data.version", "2.0.0")
	w.wantHistory("app", "superseded superseded superseded deployed")
}

func TestAStepWaitsForSomeonesHelm(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.helmInstall("app", w.publish("app", "1.0.0", files{"templates/all.yaml": settings}), nil, true)
	store := w.helm().Releases
	stored, err := store.Last("app")
	must(t, err)
	revision := stored.(*releasev1.Release)
	revision.Info.Status, revision.Info.LastDeployed = common.StatusPendingInstall, time.Now()
	must(t, store.Update(revision))
	run := w.upgrade("1.0.0", chartPhase("$HTTP", "1.0.0", ""))
	w.await("waiting for helm to finish with $NS/app: revision 1 is pending-install")
	revision.Info.Status, revision.Info.Deleted = common.StatusUninstalling, time.Now()
	must(t, store.Update(revision))
	w.await("revision 1 is uninstalling")
	revision.Info.Status = common.StatusDeployed
	must(t, store.Update(revision))
	run.succeeds()
	w.wantHistory("app", "superseded deployed")
}

func TestANullValueAlwaysRemovesTheKey(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish("app", "1.0.0", files{"values.yaml": "{tag: default, other: default}", "templates/all.yaml": settings})
	w.upgrade("1.0.0", chartPhase("$HTTP", "1.0.0", "values: {tag: mine}")).succeeds()
	for _, version := range []string{"2.0.0", "3.0.0"} {
		w.upgrade(version, chartPhase("$HTTP", "1.0.0", "values: {tag: null}")).succeeds()
		w.want("v1 ConfigMap settings", "data", "{other: default}")
	}
	w.awaitEvent("DefaultRemoved", "the chart's default for tag;")
}

func TestAChartDropsOnlyWhatIsStillItsOwn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("crd", gadgets(version("v1", "properties: {}")))
	w.publish("app", "1.0.0", files{"templates/all.yaml": stream(gadget("v1", "unserved", "{}"),
		configMap("stays", ""), configMap("dropped", ""), configMap("moved", ""), configMap("marked", ""), configMap("child", ""))})
	w.upgrade("1.0.0", phasesOf("crd")+chartPhases("1.0.0", "app")).succeeds()
	w.patch("v1 ConfigMap moved", "metadata: {annotations: {meta.helm.sh/release-name: other}}")
	w.patch("v1 ConfigMap marked", `metadata: {annotations: {crlift.dev/keep: "true"}}`)
	w.patch("v1 ConfigMap child", "metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: stays, controller: true, uid: "+string(w.get("v1 ConfigMap stays").GetUID())+"}]}")
	must(t, cluster.Client.Delete(t.Context(), w.get(gadgetCRD)))
	w.awaitAbsent(gadgetCRD)

	w.publish("app", "2.0.0", files{"templates/all.yaml": configMap("stays", "")})
	w.upgrade("2.0.0", "preflight: Fail\nphases:"+chartPhases("2.0.0", "app")).succeeds()
	w.wantAbsent("v1 ConfigMap dropped")
	for _, name := range []string{"moved", "marked", "child"} {
		w.get("v1 ConfigMap " + name)
	}
}

func TestAJobMayBeDeletedAsItFinishes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	finish := func(name, status string) {
		w.await("waiting for Job $NS/" + name)
		live := w.get("batch/v1 Job " + name)
		w.setStatus("batch/v1 Job "+name, status)
		must(t, cluster.Client.Delete(t.Context(), live, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	}
	w.write("job", job("plain", "tool"))
	w.publish("app", "1.0.0", files{"templates/hook.yaml": strings.Replace(job("hook", "tool"), "metadata: {", "metadata: {annotations: {helm.sh/hook: pre-install}, ", 1)})
	spec := phasesOf("job") + chartPhases("1.0.0", "app")
	run := w.upgrade("1.0.0", spec)
	finish("plain", jobComplete)
	finish("hook", jobFailed)
	run.fails("Job $NS/hook failed: BackoffLimitExceeded")
	run = w.upgrade("1.0.0", spec)
	finish("hook", jobComplete)
	run.succeeds()
}
