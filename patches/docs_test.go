package patches

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/crlift/crlift/patches/internal/finding"
	"github.com/crlift/crlift/schemas"
)

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

func readText(path string) string { return string(must(os.ReadFile(path))) }

func TestTheReferenceExamplePasses(t *testing.T) {
	for _, page := range []string{"../docs/patches.md", "../README.md"} {
		set, findings := Check([]byte(yamlBlock.FindStringSubmatch(readText(page))[1]), Options{Filename: page}, widgetCRD())
		if len(findings) > 0 || len(set.file.Entries) == 0 {
			t.Errorf("%s:\n%v", page, findings)
		}
	}
}

// Each example ends with the finding that it must give, as a comment.
func TestEveryCodeIsDocumented(t *testing.T) {
	page := readText("../docs/findings.md")
	examples := map[string]string{}
	for _, file := range txtar.Parse([]byte(readText("testdata/findings.txtar"))).Files {
		examples[file.Name] = string(file.Data)
	}
	for _, constant := range regexp.MustCompile(`Code = "(.*)"`).FindAllStringSubmatch(readText("internal/finding/codes.go"), -1) {
		t.Run(constant[1], func(t *testing.T) {
			if !strings.Contains(page, "\n### "+constant[1]+"\n") {
				t.Error("docs/findings.md has no heading for it, which SARIF output links to")
			}
			example, ok := examples[constant[1]]
			if c := finding.Code(constant[1]); c == finding.DefaultCR || c == finding.Incomplete || c == finding.NoWebhook {
				return // their cause is not in the file
			} else if !ok {
				t.Fatal("no example")
			}
			var opts Options
			if strings.HasPrefix(example, "# With the previous CRD") {
				opts.PreviousCRDs = []*schemas.CRD{widgetCRDWith("size: {", "count: {type: integer}\n              size: {")}
			}
			if released, ok := strings.CutPrefix(example, "# Released: "); ok {
				released, _, _ = strings.Cut(released, "\n")
				opts.PreviousPatches = [][]byte{patchSet(released)}
			}
			crd := widgetCRD()
			if strings.HasPrefix(example, "# With v0") {
				crd = widgetCRDWith(withVersion("served: true", "")...)
			}
			file := "apiVersion: crlift.dev/v1alpha1\nkind: PatchSet\nmetadata: {name: widgets.example.com}\nspec:\n  version: 2.0.0\n  " + strings.ReplaceAll(example, "\n", "\n  ")
			_, findings := Check([]byte(file), opts, crd)
			if strings.HasPrefix(example, "steps:") {
				_, findings = CheckConversion(gadgetConversion(example), opts, gadgetCRD())
			}
			for _, f := range findings {
				headline, _, _ := strings.Cut(f.Message, "\n")
				if f.Code == constant[1] && strings.HasSuffix(example, fmt.Sprintf("\n# %s[%s]: %s\n", f.Severity, f.Code, headline)) {
					return
				}
			}
			t.Errorf("the example gives:\n%v", findings)
		})
	}
}

func TestALongHistoryIsSampled(t *testing.T) {
	var items []string
	for i := range 400 {
		items = append(items, fmt.Sprintf(`{semverRange: "<=1.%d.0", jsonPatch: [{op: test, path: /spec/extra/f%[1]d, value: 1}, {op: remove, path: /spec/extra/f%[1]d}]}`, i))
	}
	if _, findings := Check(patchSet(`version: 2.0.0, patches: [`+strings.Join(items, ",")+`]`), Options{}, widgetCRD()); summary(findings) != "warning[incomplete]" {
		t.Errorf("got %v", findings)
	}
}
