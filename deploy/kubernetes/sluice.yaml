apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: sluice
spec:
  serviceName: sluice-nodes
  replicas: 3
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {app.kubernetes.io/name: sluice}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sluice}
    spec:
      automountServiceAccountToken: false
      # They would add SLUICE_ variables of their own.
      enableServiceLinks: false
      # The drain's delay and timeout, and then the handover of partitions.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: sluice}
      containers:
        - name: sluice
          image: sluice
          args: [serve, --drain-delay=10s]
          envFrom:
            - configMapRef: {name: sluice}
          ports:
            - {name: http, containerPort: 7480}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          # Each node is unready for a moment when it takes over partitions, and that must not empty the Service.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 2
            failureThreshold: 3
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /run/sluice, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: sluice, defaultMode: 0440}
  # A node keeps its name here, and the signed checkpoints by which it notices a log that was cut short.
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: sluice
spec:
  selector: {app.kubernetes.io/name: sluice}
  ports:
    - {name: http, port: 7480, targetPort: http}
---
# Prometheus finds the nodes here, ready or not.
apiVersion: v1
kind: Service
metadata:
  name: sluice-nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: sluice}
  ports:
    - {name: http, port: 7480, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sluice
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: sluice}
