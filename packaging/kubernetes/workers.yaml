apiVersion: apps/v1
kind: Deployment
metadata:
  name: ragwell-worker
spec:
  replicas: 2
  # A new pod may have no GPU to start on until an old one has left.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: ragwell
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ragwell
        app.kubernetes.io/component: worker
    spec:
      automountServiceAccountToken: false
      # It hands its jobs back within 20 seconds.
      terminationGracePeriodSeconds: 30
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        # No probes: a worker listens on no port, and exits when it is stuck.
        - name: worker
          image: ragwell-cuda
          # A pod sees only its own GPU.
          args: [worker, --set, "device=cuda:0"]
          env:
            - {name: RAGWELL_CONFIG, value: /etc/ragwell/ragwell.toml}
          resources:
            # The disk holds a 7B model, as it came and as it is served.
            requests: {cpu: "4", memory: 16Gi, ephemeral-storage: 40Gi}
            limits: {nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/ragwell, readOnly: true}
            - {name: nats-client, mountPath: /etc/nats-client, readOnly: true}
            - {name: models, mountPath: /var/lib/ragwell}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: settings
          configMap: {name: ragwell}
        - name: nats-client
          projected:
            sources:
              - secret: {name: nats-password}
              - secret: {name: nats-tls, items: [{key: ca.crt, path: ca.crt}]}
        # A new pod gets its models through NATS.
        - name: models
          emptyDir: {}
        - name: scratch
          emptyDir: {}
