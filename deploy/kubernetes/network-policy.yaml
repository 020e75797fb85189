# The API checks keys, so any pod may reach it. The metrics port does not, so only monitoring may.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sentinel
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: sentinel}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8700}]
    - ports: [{port: 9700}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
