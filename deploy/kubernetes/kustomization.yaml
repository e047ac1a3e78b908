# Set the root and the image here, and on GKE the service account annotation in each server's file.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: towerline
resources:
  - network-policy.yaml
  - server.yaml
  - tensorflow-serving.yaml  # Remove this line unless your clients speak TensorFlow Serving's protocol.
configMapGenerator:
  - name: towerline
    literals:
      - ROOT=gs://my-project-towerline
images:
  - name: towerline-serving
    newName: registry.example.com/towerline-serving
    newTag: 0.1.0
  - name: tensorflow/serving
    newTag: 2.21.0
