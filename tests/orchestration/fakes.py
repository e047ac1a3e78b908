"""Loopback stand-ins for the HTTP APIs of Kubeflow Pipelines and Vertex AI, and for a webhook's receiver."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlsplit

from google.protobuf import json_format
from kfp.pipeline_spec import pipeline_spec_pb2


class Refusal(Exception):
    """An HTTP status and a message."""


class Fake(ThreadingHTTPServer):
    """Records requests. `faults` maps a method to the statuses that its next requests get."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.faults, self.ids = [], {}, count(1)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, method, path, query, body):
        return {}

    def error(self, status, message):
        return {"error": {"code": status, "message": message}}


class _Handler(BaseHTTPRequestHandler):
    def _handle(self):
        fake, url = self.server, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        query = dict(parse_qsl(url.query))
        fake.requests.append({"method": self.command, "path": url.path, "query": query, "body": body, **self.headers})
        try:
            if fake.faults.get(self.command):
                raise Refusal(fake.faults[self.command].pop(0), "Told to refuse")
            status, answer = 200, fake.answer(self.command, url.path, query, body)
        except Refusal as refusal:
            status, answer = refusal.args[0], fake.error(*refusal.args)
        content = json.dumps(answer).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = _handle


class Service(Fake):
    """Holds runs and schedules as they were sent. Each look at a run gives the next of `states`."""

    def __init__(self):
        super().__init__()
        self.runs, self.schedules, self.states = [], {}, []
        self.on_submit = lambda arguments: None

    def one_a_page(self, matches, token):
        """Newest first. Both APIs may return fewer than were asked for, and leave out empty fields."""
        start = int(token or 0)
        return matches[::-1][start : start + 1] or None, str(start + 1) if start + 1 < len(matches) else None


def _check_pipeline(spec, arguments):
    inputs = json_format.ParseDict(spec, pipeline_spec_pb2.PipelineSpec()).root.input_definitions.parameters
    required = {name for name, parameter in inputs.items() if not parameter.is_optional}
    if not required <= set(arguments) <= set(inputs):
        raise Refusal(400, f"The pipeline takes {sorted(inputs)}, not {sorted(arguments)}")


def _without_none(**fields):
    return {name: value for name, value in fields.items() if value is not None}


class Kubeflow(Service):
    """/apis/v2beta1."""

    def __init__(self):
        super().__init__()
        self.experiments = []
        self.settings = {"kubeflow": {"host": self.url, "namespace": "team", "service_account": "runner"}}

    def error(self, status, message):
        return {"code": 3, "message": message}

    def arguments(self, sent):
        return sent["runtime_config"]["parameters"]

    def pause(self, id):
        self.schedules[id]["status"] = "DISABLED"

    def state(self, word):
        return {"cancelled": "CANCELED"}.get(word, word.upper())

    def answer(self, method, path, query, body):
        match method, *path.removeprefix("/apis/v2beta1/").split("/"):
            case "GET", "experiments":
                return _without_none(experiments=self._filtered(self.experiments, query) or None)
            case "POST", "experiments":
                self.experiments.append(body | {"experiment_id": f"experiment-{next(self.ids)}"})
                return self.experiments[-1]
            case "POST", "runs":
                self._check(body)
                self.runs.append(body | {"run_id": f"run-{next(self.ids)}", "state": "PENDING"})
                self.on_submit(self.arguments(body))
                return self.runs[-1]
            case "GET", "runs":
                return _without_none(runs=self.one_a_page(self._filtered(self.runs, query), None)[0])
            case "GET", "runs", id:
                return {"run_id": id, "state": self.state(self.states.pop(0))}
            case "POST", "recurringruns":
                self._check(body)
                if len(body["trigger"]["cron_schedule"]["cron"].split()) != 6 or not 1 <= body["max_concurrency"] <= 10:
                    raise Refusal(400, "Invalid trigger or concurrency")
                id = f"schedule-{next(self.ids)}"
                self.schedules[id] = body | {"recurring_run_id": id, "status": body["mode"] + "D"}
                return self.schedules[id]
            case "GET", "recurringruns":
                page, token = self.one_a_page(self._filtered(self.schedules.values(), query), query.get("page_token"))
                return _without_none(recurringRuns=page, next_page_token=token)
            case "GET", "recurringruns", id:
                return self.schedules[id]
            case "DELETE", "recurringruns", id:
                del self.schedules[id]
                return {}
        raise Refusal(404, "Not Found")

    def _check(self, body):
        spec = body["pipeline_spec"]
        _check_pipeline(spec.get("pipeline_spec", spec), self.arguments(body))
        if len(json.dumps(self.arguments(body))) > 10_000:
            raise Refusal(400, "The input parameter length exceed maximum size of 10000")

    def _filtered(self, resources, query):
        [wanted] = json.loads(query["filter"])["predicates"]
        return [each for each in resources if each.get(wanted["key"]) == wanted["stringValue"]]


class Vertex(Service):
    """/v1/projects/acme/locations/europe-west4. The client's own messages have checked the field names."""

    PARENT = "projects/acme/locations/europe-west4"

    def __init__(self):
        super().__init__()
        account = "pipeline@acme.iam.gserviceaccount.com"
        self.settings = {
            "vertex": {"project": "acme", "region": "europe-west4", "service_account": account, "endpoint": self.url}
        }

    def arguments(self, sent):
        return self.job(sent)["runtimeConfig"]["parameterValues"]

    def job(self, sent):
        return sent["createPipelineJobRequest"]["pipelineJob"] if "cron" in sent else sent

    def pause(self, id):
        self.schedules[id]["state"] = "PAUSED"

    def answer(self, method, path, query, body):
        if method in ("POST", "PATCH"):
            _check_pipeline(self.job(body)["pipelineSpec"], self.arguments(body))
        match method, *path.removeprefix(f"/v1/{self.PARENT}/").split("/"):
            case "POST", "pipelineJobs":
                if not re.fullmatch("[a-z][-a-z0-9]{0,127}", query["pipelineJobId"]):
                    raise Refusal(400, "Invalid pipeline job id")
                self.runs.append(body | {"name": f"{self.PARENT}/pipelineJobs/{query['pipelineJobId']}"})
                self.on_submit(self.arguments(body))
                return self.runs[-1]
            case "GET", "pipelineJobs", id:
                state = f"PIPELINE_STATE_{self.states.pop(0).upper()}"
                return {"name": f"{self.PARENT}/pipelineJobs/{id}", "state": state}
            case "POST", "schedules":
                id = str(next(self.ids))
                self.schedules[id] = body | {"name": f"{self.PARENT}/schedules/{id}", "state": "ACTIVE"}
                return self.schedules[id]
            case "GET", "schedules":
                name = re.fullmatch('display_name="(.*)"', query["filter"])[1]
                matches = [each for each in self.schedules.values() if each["displayName"] == name]
                page, token = self.one_a_page(matches, query.get("pageToken"))
                return _without_none(schedules=page, nextPageToken=token)
            case "PATCH", "schedules", id:
                self.schedules[id] |= {field: body[field] for field in query["updateMask"].split(",")}
                return self.schedules[id]
            case "DELETE", "schedules", id:
                del self.schedules[id]
                empty = {"@type": "type.googleapis.com/google.protobuf.Empty"}
                return {"name": f"{self.PARENT}/operations/1", "done": True, "response": empty}
        raise Refusal(404, "Not Found")
