// Package guides runs the examples of the guides in docs.
package guides

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/crlift/crlift/internal/cli"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/schemas"
)

var update = flag.Bool("update", false, "rewrite the output that the guides show")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"crlift": func() { os.Exit(cli.Main()) }})
}

var (
	fence    = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")
	fileName = regexp.MustCompile(`^# (\S+\.yaml)(, continued)?\n`)
	prompt   = regexp.MustCompile(`(?m)^\$ ((?:.*\\\n)*.*)\n`)

	readme  = filepath.Join("..", "..", "README.md")
	docs    = filepath.Join("..", "..", "docs")
	example = filepath.Join("..", "example")
)

// TestTranscripts follows the pages that show the example operator, in a copy of it.
func TestTranscripts(t *testing.T) {
	for _, page := range []string{readme, filepath.Join(docs, "gitops.md")} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(example)); err != nil {
				t.Fatal(err)
			}
			follow(t, page, dir, func(string) {})
		})
	}
}

// TestTutorial runs the tutorial's crlift commands, but neither kubebuilder nor the operator.
// In place of each "make generate manifests" it takes the CRD that the tutorial's types give at that step.
func TestTutorial(t *testing.T) {
	dir, step := t.TempDir(), 0
	for _, folder := range []string{"upgrade/patches", "config/rbac"} {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	crd := func(step int) string { return read(t, fmt.Sprintf("testdata/tutorial/crd-%d.yaml", step)) }
	write(t, filepath.Join(dir, "crd-1.0.0.yaml"), crd(1))
	follow(t, filepath.Join(docs, "tutorial.md"), dir, func(script string) {
		if strings.Contains(script, "make generate manifests") {
			step++
			write(t, filepath.Join(dir, "upgrade", "crd.yaml"), crd(step))
		}
	})
}

// follow reads a page as a user in dir would. It saves each YAML block under the name in its first
// line, types each console block and compares the output, and passes each sh block to script.
func follow(t *testing.T, page, dir string, script func(string)) {
	want := read(t, page)
	got := fence.ReplaceAllStringFunc(want, func(block string) string {
		switch match := fence.FindStringSubmatch(block); match[1] {
		case "yaml":
			save(t, dir, match[2])
		case "console":
			return "```console\n" + typeIn(t, dir, match[2]) + "```"
		case "sh":
			script(match[2])
		}
		return block
	})
	if *update {
		write(t, page, got)
	} else if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-page +actual):\n%s", diff)
	}
}

func save(t *testing.T, dir, block string) {
	name := fileName.FindStringSubmatch(block)
	if name == nil {
		t.Fatalf("a YAML block must start with its file's name:\n%s", block)
	}
	path := filepath.Join(dir, name[1])
	if name[2] != "" {
		block = read(t, path) + block[len(name[0]):]
	}
	write(t, path, block)
}

// typeIn returns a transcript with the output that its commands really give.
func typeIn(t *testing.T, dir, transcript string) string {
	var out strings.Builder
	code := 0
	for _, line := range prompt.FindAllStringSubmatch(transcript, -1) {
		if code != 0 && line[1] != "echo $?" {
			break
		}
		cmd := exec.CommandContext(t.Context(), "sh", "-c", fmt.Sprintf("(exit %d); %s", code, line[1]))
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		if cmd.ProcessState == nil {
			t.Fatal(err)
		}
		out.WriteString(line[0] + string(output))
		code = cmd.ProcessState.ExitCode()
	}
	if code != 0 {
		t.Errorf("a command that fails must be followed by `echo $?`:\n%s", out.String())
	}
	return out.String()
}

// TestRecipes checks each recipe, which runs its examples, and allows no warning.
func TestRecipes(t *testing.T) {
	const head = "apiVersion: crlift.dev/v1alpha1\nkind: PatchSet\nmetadata: {name: widgets.example.com}\nspec:\n  version: 2.0.0\n"
	crds, err := schemas.LoadCRDs([]byte(read(t, filepath.Join("testdata", "recipes-crd.yaml"))))
	if err != nil {
		t.Fatal(err)
	}
	for _, section := range strings.Split(read(t, filepath.Join(docs, "recipes.md")), "\n## ")[1:] {
		title, _, _ := strings.Cut(section, "\n")
		t.Run(title, func(t *testing.T) {
			block := fence.FindStringSubmatch(section)
			if block == nil || !strings.Contains(block[2], "\nexamples:\n") {
				t.Fatal("the recipe has no examples")
			}
			file := head + "  " + strings.ReplaceAll(block[2], "\n", "\n  ")
			if _, findings := patches.Check([]byte(file), patches.Options{Filename: "recipe"}, crds...); len(findings) > 0 {
				t.Error(findings)
			}
		})
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}
