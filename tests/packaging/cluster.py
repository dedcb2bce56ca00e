"""A Kubernetes control plane on loopback. It validates and stores objects, and runs no pod."""

import json
import secrets
import ssl
from contextlib import ExitStack, contextmanager

from lab import Server, eventually, find_program, free_port
from shell import run

# The Prometheus Operator's own definition is in no package, so this one knows only the name.
SERVICE_MONITORS = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: ServiceMonitor, plural: servicemonitors}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
"""


def new_server(folder):
    folder.mkdir()
    return Server(folder, None)


def new_etcd(folder):
    server, peer = new_server(folder), f"http://127.0.0.1:{free_port()}"
    server.command = [
        find_program("etcd"), f"--listen-client-urls={server.url}",
        f"--advertise-client-urls={server.url}", f"--listen-peer-urls={peer}",
        f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}",
    ]
    return server


def new_api_server(folder, etcd, token):
    server = new_server(folder)
    run("openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out certificate -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1", folder)
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    server.command = [
        find_program("kube-apiserver"), f"--etcd-servers={etcd.url}", "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
        f"--secure-port={server.port}", "--tls-cert-file=certificate", "--tls-private-key-file=key",
        "--token-auth-file=tokens", "--authorization-mode=RBAC", "--service-account-issuer=test",
        "--service-account-key-file=key", "--service-account-signing-key-file=key",
        "--service-cluster-ip-range=192.0.2.0/24",
    ]
    server.tls = ssl.create_default_context(cafile=folder / "certificate")
    return server


@contextmanager
def control_plane(folder):
    """Gives a kubectl for it. Its namespace, monitoring, admits only `restricted` pods."""
    token = secrets.token_hex()
    etcd = new_etcd(folder / "etcd")
    api = new_api_server(folder / "api", etcd, token)
    config = folder / "kubeconfig"
    config.write_text(json.dumps({
        "clusters": [{"name": "test", "cluster": {
            "server": f"https://{api.address}", "certificate-authority": "api/certificate"}}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {
            "cluster": "test", "user": "test", "namespace": "monitoring"}}],
        "current-context": "test",
    }))

    def kubectl(arguments, stdin=""):
        return run(f"kubectl --kubeconfig {config} --cache-dir {folder}/cache {arguments}",
                   stdin=stdin)

    with ExitStack() as cleanup:
        for server in etcd, api:
            cleanup.callback(server.close)
            server.start()
        headers = {"Authorization": f"Bearer {token}"}
        eventually(lambda: api.request("GET", "/readyz", headers=headers).status == 200)
        kubectl("create namespace monitoring")
        kubectl("label namespace monitoring pod-security.kubernetes.io/enforce=restricted")
        kubectl("create serviceaccount default")
        kubectl("apply --filename -", SERVICE_MONITORS)
        kubectl("wait --for condition=established crd/servicemonitors.monitoring.coreos.com")
        yield kubectl
