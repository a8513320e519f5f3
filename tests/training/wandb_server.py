"""As much of a W&B server as the real client needs for runs and sweeps. It listens on loopback only."""

import gzip
import json
import re
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROJECT = {"id": "p", "name": "zoo3d", "entity": {"id": "e", "name": "team"}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
        answer = {}
        if self.path.endswith("/graphql"):
            request = json.loads(body)
            operation = re.search(r"(?:query|mutation)\s+(\w+)", request["query"])[1]
            self.server.operations.append(operation)
            answer = {"data": getattr(self.server, operation, lambda **_: {})(**request.get("variables") or {})}
        elif self.path.endswith("/file_stream"):
            self.server.stream(self.path.split("/")[-2], json.loads(body))
        content = json.dumps(answer).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_PUT = do_POST

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    """Methods with capitals answer the GraphQL operations of their names."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.runs = defaultdict(lambda: {"history": {}, "summary": {}, "config": {}, "exits": [], "sweep": None})
        self.operations, self.sweep, self.trials = [], None, []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def stream(self, name, request):
        run, files = self.runs[name], request.get("files", {})
        if lines := files.get("wandb-history.jsonl"):
            run["history"] |= dict(enumerate(map(json.loads, lines["content"]), lines["offset"]))
        if lines := files.get("wandb-summary.json"):
            run["summary"] = json.loads(lines["content"][-1])
        if request.get("complete"):
            run["exits"].append(request["exitcode"])

    def Viewer(self, **_):
        return {"viewer": {"id": "u", "entity": "team", "username": "someone", "flags": "{}", "teams": {"edges": []}}}

    GetViewer = Viewer

    def UpsertBucket(self, name=None, config=None, sweep=None, **given):
        run = self.runs[name := name or given["id"]]
        run["config"] |= {key: node["value"] for key, node in json.loads(config or "{}").items()}
        run["sweep"] = run["sweep"] or sweep
        bucket = {"id": name, "name": name, "displayName": name, "project": PROJECT, "sweepName": run["sweep"]}
        return {"upsertBucket": {"bucket": bucket, "inserted": True}}

    def RunResumeStatus(self, name, **_):
        if name not in self.runs:
            return {"model": PROJECT | {"bucket": None}}
        history = list(self.runs[name]["history"].values())
        bucket = {"id": name, "name": name, "summaryMetrics": json.dumps(self.runs[name]["summary"]), "config": "{}"}
        bucket |= {"historyLineCount": len(history), "historyTail": json.dumps(list(map(json.dumps, history[-1:])))}
        bucket |= {"logLineCount": 0, "eventsLineCount": 0, "eventsTail": "[]", "wandbConfig": '{"t": 1}'}
        return {"model": PROJECT | {"bucket": bucket}}

    def CreateRunFiles(self, files, **_):
        places = [{"name": name, "uploadUrl": f"{self.url}/upload"} for name in files]
        return {"createRunFiles": {"runID": "r", "uploadHeaders": [], "files": places}}

    def ArtifactType(self, **_):
        return {"project": {"artifact": None}}

    def CreateArtifact(self, **_):
        """A table is sent as an artifact. One that the server says it has already needs no upload."""
        return {"createArtifact": {"artifact": {"id": "t1", "state": "COMMITTED", "artifactSequence": {}}}}

    def UpsertSweep(self, config, **_):
        self.sweep = config
        return {"upsertSweep": {"sweep": {"name": "s1", "project": PROJECT}, "configValidationWarnings": []}}

    def SweepWithRuns(self, **_):
        sweep = {"id": "s1", "name": "s1", "state": "RUNNING", "config": self.sweep, "runs": {"edges": []}}
        return {"project": {"sweep": sweep}}

    def CreateAgent(self, **_):
        return {"createAgent": {"agent": {"id": "a1"}}}

    def Heartbeat(self, runState="{}", **_):
        commands = []
        if not json.loads(runState):
            commands = [self.trials.pop(0) if self.trials else {"type": "exit"}]
        return {"agentHeartbeat": {"agent": {"id": "a1"}, "commands": json.dumps(commands)}}
