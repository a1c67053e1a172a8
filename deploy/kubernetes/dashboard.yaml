apiVersion: apps/v1
kind: Deployment
metadata:
  name: pundit-dashboard
  labels: &labels
    app.kubernetes.io/name: pundit-stream
    app.kubernetes.io/component: dashboard
spec:
  replicas: 1
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 20
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: dashboard
          image: pundit-stream
          args: [dashboard]
          envFrom:
            - secretRef: { name: pundit }
          ports:
            - { name: http, containerPort: 6066 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe: # not /readyz: a restart cannot mend a Redis outage
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe: # it stays in service without Redis, since it is what shows the outage
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/pundit, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: settings, configMap: { name: pundit } }
        - { name: tmp, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: pundit-dashboard
spec:
  selector:
    app.kubernetes.io/name: pundit-stream
    app.kubernetes.io/component: dashboard
  ports:
    - { name: http, port: 6066, targetPort: http }
