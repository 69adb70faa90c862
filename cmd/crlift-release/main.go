// Command crlift-release is the Release controller, and the one binary that links Helm.
package main

import (
	"os"

	"github.com/crlift/crlift/internal/release/controller"
)

func main() {
	os.Exit(controller.Main())
}
