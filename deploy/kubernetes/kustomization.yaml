# Two servers and a worker, on a PostgreSQL of your own. See "Kubernetes" in docs/guides/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sentinel
resources: [server.yaml, worker.yaml, network-policy.yaml]

# Only if you publish agents to the registry. It weakens the worker's container.
# components: [sandbox]

images:
  - name: sentinel
    newName: registry.example.com/sentinel
    newTag: 0.2.0

configMapGenerator:
  - name: sentinel-config
    # Add your Cedar files to this list.
    files: [sentinel.yaml]
    # The name stays the same, so a change reaches the running pods, which reload it.
    options: {disableNameSuffixHash: true}
