"""The three processes that `serve` supervises. Each function runs one until it gets SIGTERM."""

import http.client
import resource
import socket
from dataclasses import dataclass

from django.conf import settings
lazy import django_q.cluster
lazy from django_q.conf import Conf
lazy from granian import Granian
lazy from granian.constants import Interfaces
lazy from granian.log import LogLevels

from aggregator.jobs import cluster_ids
lazy from aggregator.jobs.django_q_patches import ClusterBroker, CrashSafeQueue, crash_safe_value

# A worker that has grown by this much, by fetching or solving a draft, is replaced by a fresh one when its task ends.
IO_GROWTH_KB = 22_000


@dataclass(frozen=True)
class BindAddress:
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> BindAddress:
        host, _, port = text.rpartition(":")
        if not port.isdecimal() or not 0 < int(port) < 65536:
            raise ValueError(text)
        return cls(socket.gethostbyname(host or "127.0.0.1") if "[" not in host else host.strip("[]"), int(port))

    @property
    def local_host(self) -> str:
        return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)

    @property
    def url(self) -> str:
        return (
            f"http://[{self.local_host}]:{self.port}" if ":" in self.host else f"http://{self.local_host}:{self.port}"
        )

    def try_out(self) -> None:
        """Raise OSError if the port is in use. granian itself would silently share it with another server."""
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        socket.create_server((self.host, self.port), family=family).close()

    def answers(self) -> bool:
        connection = http.client.HTTPConnection(self.local_host, self.port, timeout=10)
        try:
            connection.request("GET", "/healthz", headers={"Host": "localhost"})
            return bool(connection.getresponse().status)
        except OSError, http.client.HTTPException:
            return False
        finally:
            connection.close()


def run_web(bind: BindAddress) -> None:
    Granian(
        "aggregator.wsgi:application",
        address=bind.host,
        port=bind.port,
        interface=Interfaces.WSGI,
        blocking_threads=8,
        websockets=False,
        log_level=LogLevels.error,
        workers_kill_timeout=5,
    ).serve()


def run_cluster(name: str) -> None:
    # Set here and not by Q_CLUSTER_NAME, because a forked process has already read its settings.
    Conf.CLUSTER_NAME, Conf.WORKERS = name, settings.CLUSTER_WORKERS[name]
    Conf.MAX_RSS = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss + IO_GROWTH_KB if name == "io" else None
    django_q.cluster.Queue, django_q.cluster.Value = CrashSafeQueue, crash_safe_value
    cluster = django_q.cluster.Cluster(ClusterBroker(name, cluster_ids.queue_of(name, cluster_ids.own_id(name))))
    cluster.start()
    cluster.sentinel.join()
