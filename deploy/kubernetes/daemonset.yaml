apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: fumehood
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: fumehood
  updateStrategy:
    rollingUpdate:
      # The Service is local to each node, so the new pod must be ready before the old one stops.
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fumehood
    spec:
      nodeSelector:
        kubernetes.io/os: linux
      # procMount: Unmasked is allowed only in a user namespace.
      hostUsers: false
      automountServiceAccountToken: false
      # A Service named fumehood would set FUMEHOOD_PORT to a URL.
      enableServiceLinks: false
      # Longer than drain_delay_ms and drain_grace_ms together.
      terminationGracePeriodSeconds: 50
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # deploy/container/seccomp.json, at /var/lib/kubelet/seccomp/fumehood.json on each node.
        seccompProfile:
          type: Localhost
          localhostProfile: fumehood.json
        # deploy/apparmor/fumehood-container, loaded on each node. Remove this where nodes have no AppArmor.
        appArmorProfile:
          type: Localhost
          localhostProfile: fumehood-container
      containers:
        - name: fumehood
          # Set your own in kustomization.yaml.
          image: localhost/fumehood
          env:
            - name: FUMEHOOD_API_KEYS
              valueFrom:
                secretKeyRef: { name: fumehood, key: api-keys }
            - name: FUMEHOOD_OPERATOR_KEY
              valueFrom:
                secretKeyRef: { name: fumehood, key: operator-key }
            - name: FUMEHOOD_DRAIN_DELAY_MS
              value: "5000"
            # A folder of its own, because the volume's root belongs to root.
            - name: FUMEHOOD_STATE_DIR
              value: /var/lib/fumehood/state
          ports:
            - { name: http, containerPort: 8700 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          # Concurrency and the memory budget follow the limits.
          resources:
            requests: { cpu: "1", memory: 6Gi }
            limits: { cpu: "2", memory: 6Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            # The kernel lets a sandbox mount its own /proc only where no part of the container's is covered.
            procMount: Unmasked
          volumeMounts:
            - { name: state, mountPath: /var/lib/fumehood }
            - { name: tmp, mountPath: /tmp }
      volumes:
        # Sessions and the audit log last as long as the pod.
        - name: state
          emptyDir: { sizeLimit: 20Gi }
        - name: tmp
          emptyDir: { sizeLimit: 1Gi }
