"""Run a command with real servers on loopback: python scripts/servers.py pytest

PostgreSQL and Redis come from conda-forge (with micromamba), Neo4j from its makers' Maven artifacts
(with mvn and Java 17), Chroma from the `chroma` extra, and PgBouncer from Debian's `pgbouncer`. The command
finds each server's URL in MEMKIT_TEST_<NAME>, or why it could not be had in MEMKIT_TEST_<NAME>_MISSING.
"""

import fcntl
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

HOST = "127.0.0.1"
# The programs live outside the checkout, because PostgreSQL refuses root and `nobody` must reach them.
PROGRAMS = Path(tempfile.gettempdir()) / f"memkit-servers-{os.getuid()}"
POSTGRES_USER = "nobody" if os.getuid() == 0 else None


class MissingError(Exception):
    """The server cannot be had on this machine."""


class Server:
    """One server process with a folder of its own. It can be killed and started again."""

    def __init__(self, stack: ExitStack, user: str | None = None) -> None:
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="memkit-server-")))
        self.port = free_port()
        self.user = user
        self.url = ""
        self.command: list[object] = []
        self.process: subprocess.Popen[bytes] | None = None
        if user:
            shutil.chown(self.folder, user)
        stack.callback(self.kill)

    def start(self) -> "Server":
        log = self.folder / "server.log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                list(map(str, self.command)),
                cwd=self.folder,
                user=self.user,
                stdout=output,
                stderr=output,
                env=os.environ | {"ANONYMIZED_TELEMETRY": "False"},
                start_new_session=True,
            )
        deadline = time.monotonic() + 180
        while not listening(self.port):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise MissingError(f"it did not start: {log.read_text()[-600:]}")
            time.sleep(0.05)
        return self

    def kill(self) -> None:
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


def postgres(stack: ExitStack) -> Server:
    programs, server = conda("postgresql"), Server(stack, POSTGRES_USER)
    data = server.folder / "data"
    options = "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"
    run(programs / "initdb", "-D", data, *options, user=server.user)
    server.command = [programs / "postgres", "-D", data, "-h", HOST, "-p", server.port, "-k", ""]
    server.url = f"postgresql://postgres@{HOST}:{server.port}/postgres"
    server.start()
    while subprocess.run([programs / "pg_isready", "-q", "-d", server.url], check=False).returncode:
        time.sleep(0.05)
    return server


def pgbouncer(stack: ExitStack, database: str, **settings: object) -> Server:
    """Start a pooler in transaction mode for the PostgreSQL at a URL, with few sessions to share."""
    program, server = tool("pgbouncer"), Server(stack, POSTGRES_USER)
    settings = {
        "listen_addr": HOST,
        "listen_port": server.port,
        "unix_socket_dir": "",
        "auth_type": "any",
        "pool_mode": "transaction",
        "default_pool_size": 3,
        "max_client_conn": 500,
        **settings,
    }
    target = urlsplit(database)
    lines = [
        "[databases]",
        f"postgres = host={HOST} port={target.port} dbname={target.path[1:]} user=postgres",
    ]
    lines += ["[pgbouncer]", *(f"{key} = {value}" for key, value in settings.items())]
    (server.folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
    server.command = [program, "pgbouncer.ini"]
    server.url = f"postgresql://postgres@{HOST}:{server.port}/postgres"
    return server.start()


def redis(stack: ExitStack, *options: object) -> Server:
    server = Server(stack)
    server.command = [conda("redis-server") / "redis-server", "--bind", HOST, "--port", server.port]
    server.command += ["--save", "", "--appendonly", "yes", "--appendfsync", "always", *options]
    server.url = f"redis://{HOST}:{server.port}"
    return server.start()


def redis_cluster(stack: ExitStack) -> Server:
    nodes = [redis(stack, "--cluster-enabled", "yes", "--cluster-port", free_port()) for _ in range(3)]
    client = conda("redis-server") / "redis-cli"
    run(client, "--cluster", "create", *(f"{HOST}:{node.port}" for node in nodes), "--cluster-yes")
    while not all("cluster_state:ok" in run(client, "-u", node.url, "cluster", "info") for node in nodes):
        time.sleep(0.1)
    return nodes[0]


def chroma(stack: ExitStack) -> Server:
    program, server = Path(sys.executable).with_name("chroma"), Server(stack)
    if not program.exists():
        raise MissingError("the chroma extra is not installed")
    server.command = [program, "run", "--path", server.folder / "data", "--host", HOST, "--port", server.port]
    server.url = f"http://{HOST}:{server.port}"
    return server.start()


def neo4j(stack: ExitStack) -> Server:
    jars, server = PROGRAMS / "neo4j", Server(stack)
    pom = Path(__file__).with_name("neo4j-pom.xml")
    install(jars, "mvn", "-q", "-B", "-f", pom, "dependency:copy-dependencies", f"-DoutputDirectory={jars}")
    settings = {
        "server.bolt.enabled": "true",
        "server.bolt.listen_address": f"{HOST}:{server.port}",
        "server.http.enabled": "false",
        "server.memory.pagecache.size": "128m",
        "dbms.security.auth_enabled": "false",
        "dbms.usage_report.enabled": "false",
        "db.tx_log.preallocate": "false",
    }
    (server.folder / "neo4j.conf").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    server.command = [
        tool("java"),
        "-Xmx1g",
        "-XX:+UseSerialGC",
        "-XX:TieredStopAtLevel=1",
        "-cp",
        jars / "*",
    ]
    server.command += ["org.neo4j.server.CommunityEntryPoint", f"--home-dir={server.folder}"]
    server.command += [f"--config-dir={server.folder}"]
    server.url = f"bolt://{HOST}:{server.port}"
    return server.start()


def conda(package: str) -> Path:
    """Return the folder of a conda-forge package's programs, and install it on first use."""
    prefix = PROGRAMS / package
    channel = "--override-channels", "-c", "conda-forge"
    install(prefix, "micromamba", "create", "-q", "-y", "-p", prefix, *channel, package)
    return prefix / "bin"


def install(folder: Path, program: str, *arguments: object) -> None:
    """Run the program that fills a folder, unless that was done. Another run of tests may be doing it now."""
    PROGRAMS.mkdir(exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            run(tool(program), *arguments)
            (folder / "complete").touch()


def tool(name: str) -> str:
    if path := shutil.which(name) or shutil.which(name, path="/usr/sbin"):
        return path
    raise MissingError(f"{name} is not installed")


def run(*command: object, user: str | None = None) -> str:
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, user=user, cwd="/", check=False
    )
    if done.returncode:
        raise MissingError(f"{Path(str(command[0])).name} failed: {(done.stdout + done.stderr)[-600:]}")
    return done.stdout


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def start_all(stack: ExitStack) -> dict[str, str]:
    found: dict[str, str] = {}

    def start(recipe, *needed: str) -> None:
        variable = f"MEMKIT_TEST_{recipe.__name__.upper()}"
        try:
            if absent := [name for name in needed if name not in found]:
                raise MissingError(found[f"{absent[0]}_MISSING"])
            found[variable] = recipe(stack, *(found[name] for name in needed)).url
        except MissingError as error:
            found[f"{variable}_MISSING"] = str(error)

    with ThreadPoolExecutor() as pool:
        slow = pool.submit(start, neo4j)
        for recipe in postgres, redis, redis_cluster, chroma:
            start(recipe)
        start(pgbouncer, "MEMKIT_TEST_POSTGRES")
        slow.result()
    return found


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with ExitStack() as servers:
        sys.exit(subprocess.run(sys.argv[1:], env=os.environ | start_all(servers), check=False).returncode)
