apiVersion: apps/v1
kind: Deployment
metadata:
  name: sentinel-worker
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: sentinel, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sentinel, app.kubernetes.io/component: worker}
    spec:
      automountServiceAccountToken: false
      # Otherwise a Service named sentinel-metrics would set SENTINEL_METRICS_PORT.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: config, configMap: {name: sentinel-config}}
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
      containers:
        - name: worker
          image: sentinel
          args: [worker]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # A folder: Kubernetes never updates a file that is mounted by subPath.
            - {name: config, mountPath: /etc/sentinel, readOnly: true}
            - {name: home, mountPath: /var/lib/sentinel}
            - {name: tmp, mountPath: /tmp}
          env:
            - name: SENTINEL_DATABASE_URL
              valueFrom: {secretKeyRef: {name: sentinel, key: database-url}}
            - name: SENTINEL_SECRET_KEY
              valueFrom: {secretKeyRef: {name: sentinel, key: secret-key}}
            - {name: SENTINEL_LOG_FORMAT, value: json}
            - {name: SENTINEL_METRICS_HOST, value: 0.0.0.0}
            - {name: SENTINEL_METRICS_PORT, value: "9700"}
          ports:
            - {name: metrics, containerPort: 9700}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 4Gi}
