package cluster

import "testing"

func TestWithoutHelm(t *testing.T) {
	c := newCluster(t)
	manifests := c.crlift("manifests", "--image", image, "--patches", example("v2/patches.yaml"))
	c.apply(manifests)
	c.replicas()
	// The Service routes to a pod a moment after it is ready.
	c.eventually(func() error {
		_, err := c.try("", "kubectl", "apply", "-f", example("v1/patches.yaml"))
		return err
	})
	c.awaitSet("1.0.0")

	c.whileWriting("v1", func() {
		c.applyCRD(c.read(example("v2/crd.yaml")))
		c.kubectl("apply", "-f", example("v2/patches.yaml"))
		c.awaitSet("2.0.0")
		c.expectVersion2()
	})
	c.expectNoErrorLogged()

	// Deleting the namespace takes what is in it.
	c.run(manifests, "kubectl", "delete", "--ignore-not-found", timeout, "-f", "-")
	c.expectUninstalled("later")
	c.expectVersion2()
}
