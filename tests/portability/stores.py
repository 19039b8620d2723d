"""A real S3 server and a real IPFS node, from conda-forge, offline and on loopback."""

import json
import os
import subprocess
from contextlib import contextmanager, suppress

import boto3
import httpx2
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.servers import conda_program, eventually, free_port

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
