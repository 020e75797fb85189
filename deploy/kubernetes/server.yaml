apiVersion: apps/v1
kind: Deployment
metadata:
  name: sentinel-server
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: sentinel, app.kubernetes.io/component: server}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sentinel, app.kubernetes.io/component: server}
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
      # 5 seconds of notice, 25 for calls under way, and 15 to close.
      terminationGracePeriodSeconds: 45
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: sentinel, app.kubernetes.io/component: server}
      containers:
        - name: server
          image: sentinel
          args: [serve, --host, 0.0.0.0, --no-worker, --notice-seconds, "5"]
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
          # The variables that sentinel.yaml names. The worker is not given them.
          envFrom:
            - secretRef: {name: sentinel-variables, optional: true}
          ports:
            - {name: http, containerPort: 8700}
            - {name: metrics, containerPort: 9700}
          startupProbe: {httpGet: {path: /health/live, port: http}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /health/live, port: http}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /health, port: http}, periodSeconds: 2, timeoutSeconds: 3}
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: sentinel
spec:
  selector: {app.kubernetes.io/name: sentinel, app.kubernetes.io/component: server}
  ports:
    - {name: http, port: 8700, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sentinel-server
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: sentinel, app.kubernetes.io/component: server}
