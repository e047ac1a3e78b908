# `towerline serve`, which follows the root's pointer by itself.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: towerline-server
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: towerline-server}
  template:
    metadata:
      labels: {app.kubernetes.io/name: towerline-server, app.kubernetes.io/part-of: towerline}
    spec:
      serviceAccountName: towerline-server
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: towerline-serving
          args: [--root, $(ROOT)]
          envFrom:
            - configMapRef: {name: towerline}
            # TOWERLINE_TOKEN, and for an s3:// root the AWS_* variables.
            - secretRef: {name: towerline-server}
          ports:
            - {name: http, containerPort: 8080}
          # Two releases are in memory during a switch.
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {cpu: "2", memory: 4Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          # Requests still arrive for a moment after the pod is taken out of the service.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: scratch
          emptyDir: {sizeLimit: 8Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: towerline-server
spec:
  selector: {app.kubernetes.io/name: towerline-server}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: towerline-server
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: towerline-server}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: towerline-server
  annotations:
    iam.gke.io/gcp-service-account: towerline-server@my-project.iam.gserviceaccount.com
automountServiceAccountToken: false
