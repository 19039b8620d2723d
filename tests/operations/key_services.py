"""Key services on loopback: a real Vault, and a stand-in for AWS KMS."""

import json
import subprocess
from base64 import b64decode, b64encode
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler

import httpx2

from soulkeep.lib.crypto import BrokenSeal, seal, unseal
from tests.servers import conda_program, eventually, free_port

KMS_KEY = "arn:aws:kms:eu-west-1:111122223333:key/soulkeep"
# With these, boto3 asks nobody else for credentials or a region.
AWS = {
    "AWS_ACCESS_KEY_ID": "dummy-id",
    "AWS_SECRET_ACCESS_KEY": "dummy-secret",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": "/dev/null",
    "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
}


class Kms(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self._answer(self.headers["X-Amz-Target"], asked)
        body = json.dumps(answer).encode()
        self.send_response(400 if "__type" in answer else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _answer(self, target, asked):
        signed = self.headers["Authorization"]
        if "Credential=dummy-id/" not in signed or "/eu-west-1/kms/" not in signed:
            return {"__type": "UnrecognizedClientException"}
        if asked.get("KeyId", KMS_KEY) != KMS_KEY:
            return {"__type": "IncorrectKeyException"}
        if target == "TrentService.Encrypt":
            wrapped = seal(b64decode(asked["Plaintext"]), bytes(32))
            return {"CiphertextBlob": b64encode(wrapped).decode()}
        with suppress(BrokenSeal):
            plain = unseal(b64decode(asked["CiphertextBlob"]), bytes(32))
            return {"Plaintext": b64encode(plain).decode()}
        return {"__type": "InvalidCiphertextException"}

    def log_message(self, *arguments):
        pass


@contextmanager
def vault(folder):
    """A client with its root token. It keeps everything in memory."""
    address = f"127.0.0.1:{free_port()}"
    command = [conda_program("vault"), "server", "-dev", "-dev-no-store-token"]
    command += ["-dev-root-token-id=root", f"-dev-listen-address={address}"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with (
        subprocess.Popen(command, env={"HOME": str(folder)}, **quiet) as process,
        httpx2.Client(base_url=f"http://{address}/v1", headers={"X-Vault-Token": "root"}) as root,
    ):

        def has_mounted():
            assert process.poll() is None
            with suppress(httpx2.TransportError):
                return root.post("sys/mounts/transit", json={"type": "transit"}).is_success

        try:
            eventually(has_mounted)
            yield root
        finally:
            process.kill()
