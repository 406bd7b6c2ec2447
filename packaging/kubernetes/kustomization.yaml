# Make the namespace and two Secrets in it first:
#   nats-password   password, with no single quote or line break in it
#   nats-tls        tls.crt and tls.key for the name `nats`, and the ca.crt that signed them
# The namespace is not listed here, so that `kubectl delete -k` leaves the volumes alone.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ragwell

labels:
  - pairs:
      app.kubernetes.io/part-of: ragwell
    includeSelectors: true

resources:
  - nats.yaml
  - coordinator.yaml
  - workers.yaml
  - network-policy.yaml

# A generated name changes with the file, which restarts the pods that read it.
configMapGenerator:
  - name: ragwell
    files: [ragwell.toml]
  - name: nats
    files: [nats.conf]

# Build both from ../Containerfile, and put where you pushed them into newName. There are two, because a CUDA build
# does not start without NVIDIA's driver.
images:
  - name: ragwell
    newName: ragwell
    newTag: latest
  - name: ragwell-cuda
    newName: ragwell-cuda
    newTag: latest
