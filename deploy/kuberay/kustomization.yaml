# farm.yaml with HTTPS on the head's port. A pod's address changes, so the head cannot use a certificate of its own
# making. Give it one for the name `farm`, in a secret of the form that cert-manager also writes:
#
#   kubectl create secret generic farm-tls --from-file=tls.crt --from-file=tls.key --from-file=ca.crt
#   kubectl apply -k .
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [farm.yaml]
patches:
  - target: {kind: ConfigMap, name: farm-workers}
    patch: |-
      - {op: replace, path: /data/FARM_HEAD, value: "https://farm:8470"}
      - {op: add, path: /data/SSL_CERT_FILE, value: /run/farm-tls/ca.crt}
  - target: {kind: RayCluster, name: farm}
    patch: |-
      - {op: add, path: /spec/headGroupSpec/template/metadata/annotations/prometheus.io~1scheme, value: https}
      - {op: add, path: /spec/headGroupSpec/template/spec/volumes/-, value: {name: tls, secret: {secretName: farm-tls, defaultMode: 0440}}}
      - {op: add, path: /spec/headGroupSpec/template/spec/containers/0/volumeMounts/-, value: {name: tls, mountPath: /run/farm-tls}}
      - {op: add, path: /spec/headGroupSpec/template/spec/containers/0/args/-, value: --tls-cert=/run/farm-tls/tls.crt}
      - {op: add, path: /spec/headGroupSpec/template/spec/containers/0/args/-, value: --tls-key=/run/farm-tls/tls.key}
      - {op: add, path: /spec/headGroupSpec/template/spec/containers/0/readinessProbe/httpGet/scheme, value: HTTPS}
      - {op: add, path: /spec/headGroupSpec/template/spec/containers/0/livenessProbe/httpGet/scheme, value: HTTPS}
