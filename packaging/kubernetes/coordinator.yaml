apiVersion: v1
kind: Service
metadata:
  name: ragwell
spec:
  selector:
    app.kubernetes.io/name: ragwell
    app.kubernetes.io/component: coordinator
  ports:
    - name: http
      port: 8484
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ragwell
spec:
  serviceName: ragwell
  # Each would have a library of its own.
  replicas: 1
  # Otherwise a pod that a wrong setting keeps from starting is not replaced once the setting is mended.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: ragwell
      app.kubernetes.io/component: coordinator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ragwell
        app.kubernetes.io/component: coordinator
      annotations:
        kubectl.kubernetes.io/default-container: ragwell
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # The daemon starts only once a key exists. This waits for one, since a key made here would stay in the log.
        - name: first-key
          image: ragwell
          command: [tini, --, sh, -ec]
          args:
            - |
              has_key() {
                  keys=$(ragwell --json keys list) || { echo "$keys"; exit 1; }
                  echo "$keys" | grep -q '"role"'
              }
              has_key || echo "kubectl -n ragwell exec ragwell-0 -c first-key -- ragwell keys add NAME --role admin"
              until has_key; do sleep 5; done
          env:
            - {name: RAGWELL_CONFIG, value: /etc/ragwell/ragwell.toml}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/ragwell, readOnly: true}
            - {name: nats-client, mountPath: /etc/nats-client, readOnly: true}
            - {name: data, mountPath: /var/lib/ragwell}
            - {name: scratch, mountPath: /tmp}
      containers:
        - name: ragwell
          image: ragwell
          env:
            - {name: RAGWELL_CONFIG, value: /etc/ragwell/ragwell.toml}
          ports:
            - {name: http, containerPort: 8484}
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          # Not /ready: while no worker can answer, the page that says why must stay in reach.
          readinessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          resources:
            requests: {cpu: "2", memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/ragwell, readOnly: true}
            - {name: nats-client, mountPath: /etc/nats-client, readOnly: true}
            - {name: data, mountPath: /var/lib/ragwell}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: settings
          configMap: {name: ragwell}
        - name: nats-client
          projected:
            sources:
              - secret: {name: nats-password}
              - secret: {name: nats-tls, items: [{key: ca.crt, path: ca.crt}]}
        - name: scratch
          emptyDir: {}
  volumeClaimTemplates:
    # The library, and the models that it downloads for the workers.
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 150Gi}
