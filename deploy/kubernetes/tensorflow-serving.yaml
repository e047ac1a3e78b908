# Stock TensorFlow Serving. It reads gs:// but not s3://, and has no token: the network policy is its only guard.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: towerline-tf-serving
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: towerline-tf-serving}
  template:
    metadata:
      labels: {app.kubernetes.io/name: towerline-tf-serving, app.kubernetes.io/part-of: towerline}
    spec:
      serviceAccountName: towerline-tf-serving
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tf-serving
          image: tensorflow/serving
          command: [tensorflow_model_server]
          args:
            - --port=8500
            - --rest_api_port=8501
            # This file names the one promoted version, so a release that is still uploading is never loaded.
            - --model_config_file=$(ROOT)/models.config
            - --model_config_file_poll_wait_seconds=15
          envFrom:
            - configMapRef: {name: towerline}
          ports:
            - {name: grpc, containerPort: 8500}
            - {name: http, containerPort: 8501}
          # Two releases are in memory during a switch.
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {cpu: "2", memory: 4Gi}
          # It opens its ports only once the first model has loaded.
          startupProbe:
            tcpSocket: {port: grpc}
            periodSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /v1/models/towerline/metadata, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            tcpSocket: {port: grpc}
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
  name: towerline-tf-serving
spec:
  selector: {app.kubernetes.io/name: towerline-tf-serving}
  ports:
    - {name: grpc, port: 8500, targetPort: grpc}
    - {name: http, port: 8501, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: towerline-tf-serving
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: towerline-tf-serving}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: towerline-tf-serving
  annotations:
    iam.gke.io/gcp-service-account: towerline-tf-serving@my-project.iam.gserviceaccount.com
automountServiceAccountToken: false
