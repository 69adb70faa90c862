// Package cluster tests crlift in real pods, with the commands of docs/install.md.
// Run it with make test-cluster. It needs no cluster DNS and no registry.
package cluster

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

var (
	kubeconfig = flag.String("cluster.kubeconfig", "", "the kubeconfig `file` of a throwaway cluster; without it the tests are skipped")
	load       = flag.String("cluster.load", "", "a shell `command` that loads the image archive in its last argument, or none to keep the loaded image")

	clients *kubernetes.Clientset
	objects *dynamic.DynamicClient
)

func TestMain(m *testing.M) {
	flag.Parse()
	if *kubeconfig != "" {
		if err := connect(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(2)
		}
	}
	m.Run()
}

// connect reads the one file. client-go's usual loaders would fall back to another cluster.
func connect() error {
	if *load == "" {
		return errors.New("set LOAD_IMAGE to a command that loads an image archive, or to none if the cluster has the image")
	}
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: *kubeconfig}).Load()
	if err != nil {
		return err
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return fmt.Errorf("%s: %w", *kubeconfig, err)
	}
	config.QPS, config.Timeout, config.WarningHandler = -1, patience, rest.NoWarnings{}
	if clients, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	objects, err = dynamic.NewForConfig(config)
	return err
}
