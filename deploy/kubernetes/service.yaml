apiVersion: v1
kind: Service
metadata:
  name: fumehood
spec:
  selector:
    app.kubernetes.io/name: fumehood
  # A pod always reaches the instance on its own node, which is where its sessions are.
  internalTrafficPolicy: Local
  ports:
    - { name: http, port: 8700, targetPort: http }
