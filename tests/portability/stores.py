"""A real S3 server, IPFS node, Arweave gateway and time-stamping service, all on loopback."""

import json
import os
import subprocess
from contextlib import contextmanager, suppress
from hashlib import sha256
from http.server import BaseHTTPRequestHandler
from ipaddress import ip_network

import boto3
import httpx2
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from soulkeep.lib.arweave.transactions import decode, encode
from tests.environments import npm_packages, run
from tests.servers import conda_program, eventually, free_port, serving

CREDENTIALS = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test secret",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
BUCKET = "archives"


@contextmanager
def _running(command, folder, **environment):
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            command, cwd=folder, stdout=log, stderr=log, env=os.environ | environment
        ) as process,
    ):
        try:
            yield
        finally:
            process.kill()


@contextmanager
def seaweed(folder):
    """Yields a client whose endpoint is the server's."""
    keys = {"accessKey": "test", "secretKey": "test secret"}
    identities = {
        "identities": [
            {"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
        ]
    }
    (folder / "s3.json").write_text(json.dumps(identities))
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    command = [
        *(
            conda_program("seaweedfs", "weed"),
            "server",
            "-s3",
            f"-dir={folder}",
            "-s3.config=s3.json",
        ),
        *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.volumeSizeLimitMB=16", "-volume.max=50"),
        *(
            "-master.raftHashicorp",
            "-master.telemetry=false",
            "-s3.port.iceberg=0",
            *(f"-{name}={port}" for name, port in ports.items()),
        ),
    ]
    client = boto3.client(
        "s3",
        "us-east-1",
        endpoint_url=f"http://127.0.0.1:{ports['s3.port']}",
        aws_access_key_id=keys["accessKey"],
        aws_secret_access_key=keys["secretKey"],
        config=Config(retries={"total_max_attempts": 1}),
    )

    def is_up():
        with suppress(BotoCoreError, ClientError):
            return client.create_bucket(Bucket=BUCKET)

    with _running(command, folder):
        eventually(is_up)
        yield client


@contextmanager
def kubo(folder):
    ipfs, port = conda_program("kubo", "ipfs"), free_port()
    environment = {"IPFS_PATH": str(folder / "repo"), "IPFS_TELEMETRY": "off"}
    for step in (
        ["init", "--profile=test"],
        ["config", "Addresses.API", f"/ip4/127.0.0.1/tcp/{port}"],
    ):
        subprocess.run([ipfs, *step], env=os.environ | environment, check=True, capture_output=True)
    url = f"http://127.0.0.1:{port}"

    def is_up():
        with suppress(httpx2.TransportError):
            return httpx2.post(f"{url}/api/v0/version").is_success

    with _running([ipfs, "daemon", "--offline"], folder, **environment):
        eventually(is_up)
        yield url


def arlocal_modules():
    # Its own `avsc` and the build of its `sqlite3` would both be fetched from GitHub.
    return npm_packages("arlocal", "arlocal@1.1.66", overrides={"avsc": "5.7.9"}, build="sqlite3")


# By itself it would listen on every address.
_START_ARLOCAL = """
const server = new (require("arlocal").default)(+process.argv[1], false, process.cwd() + "/db");
const listen = server.app.listen.bind(server.app);
server.app.listen = (port, then) => listen(port, "127.0.0.1", then);
server.start();
"""


class Arlocal:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        self.wallet = RSAAlgorithm.to_jwk(rsa.generate_private_key(65537, 4096))
        self.address = encode(sha256(decode(json.loads(self.wallet)["n"])).digest())

    def get(self, path):
        return httpx2.get(f"{self.url}/{path}").raise_for_status()

    def use(self, settings, names):
        settings.ARWEAVE_URL = _allowed("arweave.example", self.port, settings, names)
        settings.ARWEAVE_WALLET = self.wallet


@contextmanager
def arlocal(folder):
    gateway, modules = Arlocal(free_port()), str(arlocal_modules())

    def is_up():
        with suppress(httpx2.TransportError):
            return gateway.get(f"mint/{gateway.address}/{10**13}")

    with _running(["node", "-e", _START_ARLOCAL, str(gateway.port)], folder, NODE_PATH=modules):
        eventually(is_up)
        yield gateway


_TSA_CONFIG = """
[tsa]
default_tsa = ours
[ours]
serial = serial
signer_cert = tsa.pem
signer_key = tsa.key
signer_digest = sha256
default_policy = 1.2.3.4.1
digests = sha256
ess_cert_id_alg = sha256
"""


class TimeStamper:
    """`openssl ts`, with a root of its own."""

    def __init__(self, folder):
        self.folder, self.port, self.queries, self.is_down = folder, None, [], False
        new = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        self.openssl(*new, "-subj", "/CN=Root", "-keyout", "root.key", "-out", "root.pem")
        self.openssl(
            *(*new, "-subj", "/CN=Stamps", "-keyout", "tsa.key", "-out", "tsa.pem"),
            *("-CA", "root.pem", "-CAkey", "root.key", "-addext", "basicConstraints=CA:FALSE"),
            *("-addext", "extendedKeyUsage=critical,timeStamping"),
        )
        (folder / "tsa.cnf").write_text(_TSA_CONFIG)
        self.roots = (folder / "root.pem").read_text()

    def openssl(self, *arguments):
        return run("openssl", *arguments, cwd=self.folder)

    def reply(self, query):
        self.queries.append(query)
        (self.folder / "query").write_bytes(query)
        self.openssl("ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query", "-out", "reply")
        return (self.folder / "reply").read_bytes()

    def use(self, settings, names):
        settings.TIMESTAMP_URL = _allowed("stamps.example", self.port, settings, names)
        settings.TIMESTAMP_ROOTS = self.roots


@contextmanager
def time_stamper(folder):
    stamper = TimeStamper(folder)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            query = self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(503 if stamper.is_down else 200)
            self.end_headers()
            self.wfile.write(b"" if stamper.is_down else stamper.reply(query))

        def log_message(self, *_):
            pass

    with serving(Handler) as url:
        stamper.port = httpx2.URL(url).port
        yield stamper


def _allowed(host, port, settings, names):
    names[host], settings.ALLOWED_NETWORKS = ["127.0.0.1"], [ip_network("127.0.0.1")]
    return f"http://{host}:{port}"
