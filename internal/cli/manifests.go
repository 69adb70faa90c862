package cli

import (
	"github.com/spf13/cobra"

	"github.com/crlift/crlift/deploy"
)

func newManifestsCommand() *cobra.Command {
	var crds bool
	cmd := &cobra.Command{
		Use:     "manifests --crds",
		Short:   "Print the manifests that install crlift",
		Example: `  crlift manifests --crds | kubectl apply --server-side -f -`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !crds {
				return usagef("give --crds")
			}
			_, err := cmd.OutOrStdout().Write(deploy.CRDs())
			return err
		},
	}
	cmd.Flags().BoolVar(&crds, "crds", false, "print the CRDs")
	return cmd
}
