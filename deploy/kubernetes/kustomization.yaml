apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: fumehood
resources: [daemonset.yaml, service.yaml, network-policy.yaml]
images:
  # Where you pushed the image that the Dockerfile builds.
  - name: localhost/fumehood
    newName: registry.example.com/fumehood
    newTag: 0.1.0
