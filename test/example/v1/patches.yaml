# The first set has nothing to migrate. It stamps the objects, so that the next
# version knows where each comes from.
apiVersion: crlift.dev/v1alpha1
kind: PatchSet
metadata:
  name: widgets.example.com
spec:
  version: 1.0.0
  unstamped:
    version: 1.0.0
