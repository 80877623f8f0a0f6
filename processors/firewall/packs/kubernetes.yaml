pack: kubernetes
about: Kubernetes, Helm and the tools around them.
options:
  kubectl: -n -l -o -c -f -p -k --grace-period --timeout --namespace --context --kubeconfig --selector --output --field-selector
  helm: -n -f --namespace --kube-context --set
rules:
  - id: kubernetes-wipe
    verdict: block
    reason: This deletes across every namespace, or takes the cluster itself apart.
    safer: Preview one namespace, as in `kubectl delete pods --all -n staging --dry-run=client`.
    run:
      - kubectl delete -A|--all-namespaces !--field-selector|-l|--selector
      - kubectl delete ns|namespace|namespaces|node|nodes|pv|persistentvolume*|crd|crds --all
      - kubectl delete ns|namespace|namespaces ... kube-system
      - etcdctl del|rm ... /|/registry*|\ --prefix|--from-key|--recursive
    must: ['kubectl delete all --all -A', 'kubectl delete ns kube-system', 'etcdctl del / --prefix']
    must_not: ['kubectl get pods -A', 'kubectl delete ns --all --dry-run=server']
  - id: kubernetes-delete
    verdict: review
    reason: This deletes workloads, their data or their settings, and no controller brings them back.
    safer: Preview it with `kubectl delete deployment web --dry-run=client`, or use `kubectl rollout restart deployment web`.
    run:
      - kubectl delete ^pod|pods|po|pod/*|pods/*|po/*|job|jobs|job/*
      - kubectl delete -f|-k|--filename|--kustomize|--raw
      - kubectl delete --all|-A|--all-namespaces
      - kubectl delete ... <unknown>
      - kubectl delete ... deploy*/*|sts/*|statefulset*/*|pvc/*|svc/*|service/*|ns/*|namespace/*|secret/*
      - kubectl replace --force
      - kubectl apply --prune
      - kubectl patch -p=*finalizers*|--patch=*finalizers*
      - helm uninstall|delete|del|un
      - helmfile destroy|delete
      - argocd app|appset|proj|cluster delete|rm
      - flux uninstall|delete
      - istioctl|linkerd|cilium uninstall
      - etcdctl del|rm --prefix|--from-key|--recursive
      - etcdctl member remove
      - kubectl delete -l|--selector
      - kubectl delete --force
      - helm rollback|upgrade --force
      - argocd app sync --prune --force
      - velero uninstall
    must: ['kubectl -n prod delete deployment api', 'kubectl delete -f k8s/', 'helm uninstall api', 'kubectl delete pods --all']
    must_not: ['kubectl delete pod web-6d4cf56db6-x2x9z', 'helm uninstall api --dry-run', 'kubectl auth can-i delete pods']
  - id: kubernetes-outage
    verdict: review
    reason: This takes a workload, a node or a cluster out of service.
    safer: Preview it, as in `kubectl drain node-1 --dry-run=client`.
    run:
      - kubectl scale --replicas=0
      - kubectl patch -p=*"replicas":0*|-p=*"replicas":\s0*|--patch=*"replicas":0*|--patch=*"replicas":\s0*
      - kubectl cordon ... <unknown>
      - kubectl drain
      - kubectl adm drain
      - kubectl taint ... *:NoExecute
      - kubeadm reset
      - eksctl|kops|kind|minikube|k3d|clusterctl|doctl ... delete
      - talosctl reset
      - k3s-uninstall.sh|rke2-uninstall.sh|k3s-killall.sh
      - nomad job stop
      - nomad stop
      - kubectl cordon -l|--selector
      - kubectl taint --all
      - etcdctl|etcdutl snapshot restore
      - kubectl set|patch --all
    must: ['kubectl scale deploy/api --replicas 0', 'kubectl drain node-1 --force', 'eksctl delete cluster --name prod']
    must_not: ['kubectl scale deploy/api --replicas=3', 'kubectl cordon node-1']
  - id: kubernetes-admin
    verdict: review
    reason: This hands out control of the whole cluster or of a node.
    safer: Bind a narrow role in one namespace, as in `kubectl create rolebinding ci --clusterrole=view --user=ci`.
    run:
      - kubectl create clusterrolebinding|rolebinding --clusterrole=cluster-admin
      - kubectl run --privileged|--overrides=*hostPID*|--overrides=*hostPath*|--overrides=*privileged*
      - kubectl debug node/*
      - kubectl adm policy add-cluster-role-to-user cluster-admin
      - kubectl proxy --address=0.0.0.0
      - kubectl config delete-*|unset
      - kubectl create token -n=kube-system|--namespace=kube-system
      - kubectl label ... pod-security.*/enforce=privileged|pod-security.*/enforce-
    must: ['kubectl create clusterrolebinding x --clusterrole=cluster-admin --user=me']
    must_not: ['kubectl get clusterrolebinding']
