apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fumehood
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: fumehood
  # No egress rule: the service itself connects nowhere, unless you allow inputs by URL.
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector: {}
          podSelector:
            matchLabels:
              fumehood-client: "true"
      ports:
        - { protocol: TCP, port: 8700 }
