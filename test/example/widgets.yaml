# Widgets as the users of version 1.0.0 wrote them.
apiVersion: example.com/v1
kind: Widget
metadata:
  name: shop
  namespace: widgets
spec:
  size: 3 # one for each zone
  listeners:
  - name: web
    idleSeconds: 30
  - name: admin
---
apiVersion: example.com/v1
kind: Widget
metadata:
  name: reports
  namespace: widgets
spec:
  # Queries are slow at the end of the month.
  timeout: 600
