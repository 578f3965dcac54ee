# memtrace on every node. Set the image, and the folder that node_exporter collects text files from.
# The namespace's Pod Security level must be "privileged". It needs Kubernetes 1.30, for appArmorProfile.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: memtrace
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: memtrace}
  template:
    metadata:
      labels: {app.kubernetes.io/name: memtrace}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      priorityClassName: system-node-critical
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - operator: Exists
      containers:
        - name: memtrace
          image: memtrace
          imagePullPolicy: IfNotPresent
          args:
            - --all
            - --json
            - --state=/var/lib/memtrace/state
            - --store=/var/lib/memtrace
            - --textfile=/var/lib/prometheus/node-exporter/memtrace.prom
          resources:
            requests: {cpu: 20m, memory: 128Mi}
          securityContext:
            # On GPU nodes put "privileged: true" in place of all this. Kubernetes has no other way to
            # grant /dev/kmsg, which says whose fault an Xid is.
            runAsUser: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
            capabilities:
              drop: [ALL]
              # Only Debian's and Ubuntu's kernels need SYS_ADMIN, for kprobes and to find who keeps a heap.
              # On others memtrace drops it once it has started.
              add: [BPF, PERFMON, SYSLOG, SYS_PTRACE, DAC_OVERRIDE, CHECKPOINT_RESTORE, SYS_RESOURCE, SYS_ADMIN]
          volumeMounts:
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: container-names, mountPath: /var/log/containers, readOnly: true}
            - {name: pod-names, mountPath: /var/log/pods, readOnly: true}
            - {name: textfiles, mountPath: /var/lib/prometheus/node-exporter}
            - {name: state, mountPath: /var/lib/memtrace}
      volumes:
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - {name: container-names, hostPath: {path: /var/log/containers, type: DirectoryOrCreate}}
        - {name: pod-names, hostPath: {path: /var/log/pods, type: DirectoryOrCreate}}
        - {name: textfiles, hostPath: {path: /var/lib/prometheus/node-exporter, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: /var/lib/memtrace, type: DirectoryOrCreate}}
