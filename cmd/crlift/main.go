// Command crlift is the CLI, the init container and the webhook server.
package main

import (
	"os"

	"github.com/crlift/crlift/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
