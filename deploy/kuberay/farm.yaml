# A farm under the KubeRay operator, 1.1 or later. `farm serve` and `farm join` start their Ray nodes themselves,
# so the operator's commands and probes are replaced. Its init container, which would wait for a Ray head on port
# 6379, must be off: install the operator with ENABLE_INIT_CONTAINER_INJECTION=false.
#
#   openssl rand -hex 32 | kubectl create secret generic farm-token --from-file=token=/dev/stdin
#   kubectl apply -f farm.yaml
#
# Push the images of ../Dockerfile to your registry first, and name them below. kustomization.yaml adds HTTPS.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: farm-store
spec:
  # SQLite needs a block device, not a network file system.
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: farm
spec:
  selector: {ray.io/cluster: farm, ray.io/node-type: head}
  ports:
    - {name: http, port: 8470}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: farm-workers
data:
  FARM_HEAD: farm:8470
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: farm
  annotations:
    ray.io/overwrite-container-cmd: "true"
spec:
  headGroupSpec:
    rayStartParams: {}
    template:
      metadata:
        annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8470"}
      spec:
        securityContext: &user {runAsUser: 10001, runAsNonRoot: true, fsGroup: 10001}
        containers:
          - name: head
            image: farm-head:0.1.0
            command: [farm]
            args: [serve, --no-adapters, --listen, $(POD_IP), --token-file, /run/farm/token]
            env:
              - name: POD_IP
                valueFrom: {fieldRef: {fieldPath: status.podIP}}
            ports:
              - {name: http, containerPort: 8470}
            readinessProbe:
              httpGet: {path: /healthz, port: 8470}
            livenessProbe:
              httpGet: {path: /healthz, port: 8470}
              initialDelaySeconds: 60
              timeoutSeconds: 10
            resources:
              requests: {cpu: "1", memory: 2Gi}
              limits: {memory: 4Gi}
            volumeMounts:
              - {name: store, mountPath: /var/lib/farm}
              - {name: token, mountPath: /run/farm}
        volumes:
          - {name: store, persistentVolumeClaim: {claimName: farm-store}}
          - &token {name: token, secret: {secretName: farm-token, defaultMode: 0440}}
  # A worker reserves all the cards of its node, so that each is measured and no other pod disturbs it. A pod must ask
  # for a fixed number, so there is a group for each size of node. Set `replicas` to how many such nodes you have:
  #   kubectl get nodes -L nvidia.com/gpu.count
  workerGroupSpecs:
    - &group
      groupName: nvidia-1
      replicas: 1
      minReplicas: 0
      maxReplicas: 100
      rayStartParams: {}
      template:
        spec: &pod
          # NVIDIA's GPU Feature Discovery sets this label.
          nodeSelector: {nvidia.com/gpu.count: "1"}
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          # This runtime mounts the Vulkan driver. Remove the line if the cluster has no such class, and uses CDI alone.
          runtimeClassName: nvidia
          securityContext: *user
          # A worker takes its node's name, so that its history outlives the pod. Hence one worker per node.
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels: {ray.io/cluster: farm, ray.io/node-type: worker}
          containers:
            - &worker
              name: worker
              image: farm-nvidia:0.1.0
              command: [farm]
              # Add a --runtime for each further one that the image was built with.
              args: [join, $(FARM_HEAD), --name, $(NODE_NAME), --token-file, /run/farm/token, --runtime, wgpu]
              envFrom:
                - configMapRef: {name: farm-workers}
              env:
                - name: NODE_NAME
                  valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
              # These only displace the operator's probes. `farm join` reconnects by itself, and the head reports it.
              readinessProbe: &running
                exec: {command: ["true"]}
              livenessProbe: *running
              resources: {requests: {cpu: "2", memory: 4Gi}, limits: {memory: 8Gi, nvidia.com/gpu: "1"}}
              volumeMounts:
                - {name: token, mountPath: /run/farm}
                - {name: issuer, mountPath: /run/farm-tls}
          volumes:
            - *token
            # Only with HTTPS. A worker is not given the head's key.
            - {name: issuer, secret: {secretName: farm-tls, optional: true, items: [{key: ca.crt, path: ca.crt}]}}
    - <<: *group
      groupName: nvidia-2
      replicas: 1
      template:
        spec:
          <<: *pod
          nodeSelector: {nvidia.com/gpu.count: "2"}
          containers:
            - <<: *worker
              resources: {requests: {cpu: "2", memory: 8Gi}, limits: {memory: 16Gi, nvidia.com/gpu: "2"}}
    - <<: *group
      groupName: nvidia-4
      replicas: 1
      template:
        spec:
          <<: *pod
          nodeSelector: {nvidia.com/gpu.count: "4"}
          containers:
            - <<: *worker
              resources: {requests: {cpu: "2", memory: 16Gi}, limits: {memory: 32Gi, nvidia.com/gpu: "4"}}
    - <<: *group
      groupName: nvidia-8
      replicas: 1
      template:
        spec:
          <<: *pod
          nodeSelector: {nvidia.com/gpu.count: "8"}
          containers:
            - <<: *worker
              resources: {requests: {cpu: "2", memory: 32Gi}, limits: {memory: 64Gi, nvidia.com/gpu: "8"}}
