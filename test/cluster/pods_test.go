package cluster

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	servePods    = "app.kubernetes.io/component=serve"
	releasePods  = "app.kubernetes.io/component=release"
	operatorPods = "app.kubernetes.io/name=widget-operator"
)

func (c cluster) pods(namespace, selector string) []corev1.Pod {
	c.Helper()
	list, err := clients.CoreV1().Pods(namespace).List(c.Context(), metav1.ListOptions{LabelSelector: selector})
	c.must(err)
	return list.Items
}

// settle waits until just so many pods are left, all ready, and returns their names in order.
// So a scenario lasts until the pods that it replaced have stopped. No container may have restarted.
func (c cluster) settle(namespace, selector string, count int) (names []string) {
	c.Helper()
	c.eventually(func() error {
		names = nil
		for _, pod := range c.pods(namespace, selector) {
			for _, container := range pod.Status.ContainerStatuses {
				if container.RestartCount > 0 {
					c.Fatalf("pod %s has restarted: %v", pod.Name, container.LastTerminationState.Terminated)
				}
			}
			if pod.DeletionTimestamp != nil || !slices.ContainsFunc(pod.Status.Conditions, isReady) {
				return fmt.Errorf("pod %s is still starting or stopping", pod.Name)
			}
			names = append(names, pod.Name)
		}
		if len(names) != count {
			return fmt.Errorf("the pods with %s are %v, want %d", selector, names, count)
		}
		return nil
	})
	slices.Sort(names)
	return names
}

func isReady(c corev1.PodCondition) bool {
	return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
}

// replicas waits for the Deployment crlift to settle.
func (c cluster) replicas() []string {
	c.Helper()
	c.kubectl("rollout", "status", "-n", system, "deployment/crlift", timeout)
	return c.settle(system, servePods, 2)
}

// replacing expects a change to replace so many of crlift's replicas.
func (c cluster) replacing(count int, change func(pods []string)) {
	c.Helper()
	before := c.replicas()
	change(before)
	after := c.replicas()
	if added := slices.DeleteFunc(slices.Clone(after), func(name string) bool { return slices.Contains(before, name) }); len(added) != count {
		c.Errorf("the pods were %v and are %v, want %d replaced", before, after, count)
	}
}

// leader waits until one of pods holds a lease, and returns it.
func (c cluster) leader(lease string, pods []string) (pod string) {
	c.Helper()
	c.eventually(func() error {
		holder := c.kubectl("get", "-n", system, "lease", lease, "-o=jsonpath={.spec.holderIdentity}")
		if pod, _, _ = strings.Cut(holder, "_"); !slices.Contains(pods, pod) {
			return fmt.Errorf("%q leads, and not one of %v", holder, pods)
		}
		return nil
	})
	return pod
}

func (c cluster) expectNoErrorLogged() {
	c.Helper()
	log := c.kubectl("logs", "-n", system, "-l", "app.kubernetes.io/name=crlift", "--all-containers", "--prefix", "--tail=-1")
	if !strings.Contains(log, `"level":"INFO"`) {
		c.Errorf("this is not crlift's log:\n%s", log)
	}
	for line := range strings.Lines(log) {
		if strings.Contains(line, `"level":"ERROR"`) {
			c.Errorf("a healthy crlift logged %s", line)
		}
	}
}
