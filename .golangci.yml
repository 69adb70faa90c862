version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, usetesting]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      # Imports run one way: cmd, internal, webhook, patches, gen, schemas.
      rules:
        public:
          files: ["**/webhook/*.go", "**/patches/**", "**/gen/*.go", "**/schemas/*.go", "!$test"]
          deny:
          - {pkg: github.com/crlift/crlift/internal, desc: imports run one way}
        patches:
          files: ["**/patches/**", "**/gen/*.go", "**/schemas/*.go", "!$test"]
          deny:
          - {pkg: github.com/crlift/crlift/webhook, desc: imports run one way}
          - {pkg: sigs.k8s.io/controller-runtime, desc: the library does no cluster I/O}
        gen:
          files: ["**/gen/*.go", "**/schemas/*.go", "!$test"]
          deny:
          - {pkg: github.com/crlift/crlift/patches, desc: imports run one way}
        real-server:
          deny:
          - {pkg: sigs.k8s.io/controller-runtime/pkg/client/fake, desc: test against a real kube-apiserver}
          - {pkg: k8s.io/client-go/kubernetes/fake, desc: test against a real kube-apiserver}
formatters:
  enable: [gofmt]
