apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [worker.yaml, dashboard.yaml]
images:
  - name: pundit-stream
    newName: pundit-stream # where you pushed the image
    newTag: 0.2.0
configMapGenerator: # its name carries a hash, so a change of settings rolls the pods
  - name: pundit
    files: [pundit.toml]
