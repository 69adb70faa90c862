# Keep the CRDs on uninstall. Deleting them deletes every PatchSet and Release.
keep: true
