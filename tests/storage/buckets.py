"""Buckets on loopback: moto for S3, and the GCS emulator behind a front that enforces conditional writes."""

import contextlib
import http.client
import json
import os
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock
from urllib.parse import parse_qs, quote, unquote, urlsplit

BUCKET = "bucket"
# No client may look for credentials at a cloud's metadata address.
_OFFLINE = {
    "NO_GCE_CHECK": "true",
    "GCE_METADATA_HOST": "127.0.0.1:9",
    "GCE_METADATA_IP": "127.0.0.1:9",
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
}


class Front(ThreadingHTTPServer):
    """Passes requests to the emulator, which ignores `ifGenerationMatch` and sends no generation with a download.

    A test may set `fault` to a function of the method and the object's name. It returns None to let the request
    pass, "before" to answer 503, or "after" to carry the request out and answer 503 all the same.
    """

    daemon_threads = True
    request_queue_size = 64
    uri = f"gs://{BUCKET}"

    def __init__(self, emulator_port, enforce):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.emulator_port, self.enforce = emulator_port, enforce
        self.lock = threading.Lock()
        self.fault = None

    def forward(self, method, path, body=None, headers=None):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.emulator_port)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, dict(response.getheaders()), response.read()

    def generation(self, bucket, name):
        status, _, body = self.forward("GET", f"/storage/v1/b/{bucket}/o/{quote(name, safe='')}")
        return json.loads(body)["generation"] if status == 200 else "0"

    def handle_error(self, request, client_address):
        """Tests kill clients in the middle of a request."""


class _Handler(BaseHTTPRequestHandler):
    def _handle(self):
        front, url = self.server, urlsplit(self.path)
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            return
        bucket, name = _target(url.path, body)
        fault = front.fault(self.command, name) if front.fault else None
        expected = parse_qs(url.query).get("ifGenerationMatch", [None])[0]
        with front.lock:
            if fault == "before":
                answer = _error(503)
            elif front.enforce and expected and front.generation(bucket, name) != expected:
                answer = _error(412)
            else:
                answer = front.forward(self.command, self.path, body, dict(self.headers))
                if url.path.startswith("/download/") and answer[0] == 200:
                    answer[1]["X-Goog-Generation"] = front.generation(bucket, name)
        status, headers, content = _error(503) if fault == "after" else answer
        self.send_response_only(status)
        for header, value in (headers | {"Content-Length": str(len(content))}).items():
            self.send_header(header, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = do_PATCH = _handle


def _target(path, body):
    found = re.search(r"/b/([^/]+)/o(?:/(.+))?", path)
    uploaded = re.search(rb'"name": ("(?:[^"\\]|\\.)*")', body[:4096])
    if not found:
        return None, ""
    return found[1], unquote(found[2]) if found[2] else json.loads(uploaded[1]) if uploaded else ""


def _error(status):
    return status, {"Content-Type": "application/json"}, json.dumps({"error": {"code": status, "message": ""}}).encode()


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def gcs_emulator(enforce=True):
    """Serve an empty bucket to this process and its children. Yields the `Front`, whose `uri` names the bucket."""
    from gcp_storage_emulator.server import create_server

    port = _free_port()
    emulator = create_server("127.0.0.1", port, in_memory=True, default_bucket=BUCKET)
    emulator.start()
    front = Front(port, enforce)
    threading.Thread(target=front.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
    try:
        with mock.patch.dict(os.environ, _OFFLINE, STORAGE_EMULATOR_HOST=f"http://127.0.0.1:{front.server_port}"):
            yield front
    finally:
        front.shutdown()
        front.server_close()
        emulator.stop()


@contextlib.contextmanager
def s3_emulator():
    """Serve an empty bucket to this process and its children. Yields its URI."""
    import boto3
    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server

    # One request at a time: moto checks a condition and writes in two steps, which S3 itself does in one.
    server = make_server("127.0.0.1", 0, DomainDispatcherApplication(create_backend_app), threaded=False)
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
    settings = {
        "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{server.server_port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
    }
    try:
        with mock.patch.dict(os.environ, _OFFLINE | settings):
            boto3.Session().client("s3").create_bucket(Bucket=BUCKET)
            yield f"s3://{BUCKET}"
    finally:
        server.shutdown()
        server.server_close()
