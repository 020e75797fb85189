# Lets the worker make the verifier's sandbox, which needs user namespaces and a /proc of its own.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: sentinel-worker
      spec:
        template:
          spec:
            hostUsers: false
            containers:
              - name: worker
                securityContext:
                  procMount: Unmasked
                  seccompProfile: {type: Unconfined}
                  appArmorProfile: {type: Unconfined}
