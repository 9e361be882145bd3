"""The web server of the queue manager QM1."""

import os
import socket
from dataclasses import dataclass
from pathlib import Path

from queue_manager import NAME, polling, run


@dataclass(frozen=True)
class Web:
    url: str
    metrics_url: str
    certificate: Path
    user: str = "admin"
    password: str = "open sesame"


def free_addresses() -> list[str]:
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        return [f"127.0.0.1:{each.getsockname()[1]}" for each in (one, two)]


def restart_with_web() -> Web:
    """Also adds an administrator."""
    address, metrics = free_addresses()
    certificate = Path(os.environ["PAIRMQ_HOME"], NAME, "web", "tls.crt")
    web = Web(f"https://{address}", f"http://{metrics}/metrics", certificate)
    run("endmqm", "-i", NAME)
    settings = f"set Address {address}; set MetricsAddress {metrics};"
    run("runnscnf", NAME, stdin=f"class WebServer; object amqweb; {settings}\n")
    run("strmqm", NAME)
    run("pairmq", "user", "add", NAME, web.user, "--group", "mqm", stdin=f"{web.password}\n")
    return next(web for _ in polling("the certificate") if certificate.exists())
