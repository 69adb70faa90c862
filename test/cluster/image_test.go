package cluster

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing/fstest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// No node that lacks the image can pull someone else's under this name.
	imageRepository, imageTag = "localhost/crlift", "test"
	image                     = imageRepository + ":" + imageTag

	root = "../.."
)

// commands are the packages in the image, by their names there.
var commands = map[string]string{
	"crlift":            "./cmd/crlift",
	"crlift-release":    "./cmd/crlift-release",
	"operator-v1":       "./test/example/v1",
	"operator-v2":       "./test/example/v2",
	"operator-embedded": "./test/example/embedded",
	"files":             "./test/cluster/files",
}

var loadImage = sync.OnceValue(func() error {
	if *load == "none" {
		return nil
	}
	nodes, err := clients.CoreV1().Nodes().List(context.Background(), metav1.ListOptions{Limit: 1})
	if err != nil || len(nodes.Items) == 0 {
		return errors.Join(errors.New("found no node"), err)
	}
	arch := nodes.Items[0].Status.NodeInfo.Architecture
	// Kept between runs, so that the go command links only what is stale.
	dir, err := filepath.Abs(filepath.Join(root, ".tools", "image"))
	if err != nil {
		return err
	}
	programs := fstest.MapFS{}
	for name, pkg := range commands {
		binary := filepath.Join(dir, name)
		if err := runInRoot("env", "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch, "go", "build", "-ldflags=-s -w", "-o", binary, pkg); err != nil {
			return err
		}
		data, err := os.ReadFile(binary)
		if err != nil {
			return err
		}
		programs["usr/local/bin/"+name] = &fstest.MapFile{Data: data, Mode: 0o755}
	}
	archive, err := imageArchive(programs, arch)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, "image.tar")
	if err := os.WriteFile(path, archive, 0o644); err != nil {
		return err
	}
	return runInRoot("sh", "-c", *load+` "$0"`, path)
})

// imageArchive returns what docker save would, for one layer and the settings of the Dockerfile.
func imageArchive(files fstest.MapFS, arch string) ([]byte, error) {
	layer, err := tarball(files)
	if err != nil {
		return nil, err
	}
	return tarball(fstest.MapFS{
		"layer.tar":     {Data: layer},
		"manifest.json": {Data: fmt.Appendf(nil, `[{"RepoTags": [%q], "Config": "config.json", "Layers": ["layer.tar"]}]`, image)},
		"config.json": {Data: fmt.Appendf(nil, `{
			"architecture": %q, "os": "linux",
			"rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]},
			"config": {"Env": ["PATH=/usr/local/bin", "HOME=/tmp"], "User": "65532:65532", "Entrypoint": ["crlift"]}
		}`, arch, sha256.Sum256(layer))},
	})
}

func tarball(files fstest.MapFS) ([]byte, error) {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	err := errors.Join(w.AddFS(files), w.Close())
	return out.Bytes(), err
}

func runInRoot(name string, args ...string) error {
	cmd := exec.Command(name, args...)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}
