"""A GitHub for one pull request, on loopback. It keeps GitHub's rules, and notes every request that breaks them."""

import itertools
import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import jsonschema

TOKEN = "test-token-that-must-never-be-printed"
BOT = {"login": "github-actions[bot]", "type": "Bot"}
MAX_BODY = 65_536
PULL = "/repos/{owner}/{repo}/pulls/{pull_number}"
CONVERSATION = "/repos/{owner}/{repo}/issues/{issue_number}/comments"


@dataclass
class Fault:
    """What to answer the next matching request with. No status is a dropped connection."""

    method: str
    ending: str
    status: int | None
    after_effect: bool = False
    headers: dict = field(default_factory=dict)
    message: str = "Server Error"
    blocks_for: float = 0


class Refusal(Exception):
    pass


class GitHubServer(HTTPServer):
    def __init__(self, project, description):
        super().__init__(("127.0.0.1", 0), Handler)
        self.project = project
        self.description = description
        self.prefix = "/api/v3"  # as on GitHub Enterprise
        self.user = BOT
        self.read_only = False
        self.without_patch = set()
        self.next_page_at = None
        self.reviews, self.inline, self.conversation = [], [], []
        self.faults, self.requests, self.violations = [], [], []
        self.waited = self.blocked_until = 0
        self.ids = itertools.count(1)
        self.routes = {
            ("GET", "/user"): self.get_user,
            ("GET", PULL): lambda *_: self.pull(),
            ("GET", f"{PULL}/files"): lambda *_: self.files(),
            ("GET", f"{PULL}/comments"): lambda *_: self.inline,
            ("GET", f"{PULL}/reviews"): lambda *_: self.reviews,
            ("GET", CONVERSATION): lambda *_: self.conversation,
            ("POST", f"{PULL}/reviews"): self.post_review,
            ("POST", CONVERSATION): lambda body, _: self.add(self.conversation, body),
            ("PATCH", "/repos/{owner}/{repo}/pulls/comments/{comment_id}"): lambda *a: self.edit(self.inline, *a),
            ("PATCH", "/repos/{owner}/{repo}/issues/comments/{comment_id}"): lambda *a: self.edit(
                self.conversation, *a
            ),
        }
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.server_port}{self.prefix}"

    @property
    def writes(self):
        return [request for request in self.requests if request[0] != "GET"]

    @property
    def summary(self):
        (comment,) = [comment for comment in self.conversation if comment["user"] == self.user]
        return comment["body"]

    def sleep(self, seconds):
        self.waited += seconds

    def handle_error(self, request, client_address):
        self.violations.append("the server itself failed")
        super().handle_error(request, client_address)

    def get_user(self, *_):
        if self.user["type"] == "Bot":
            raise Refusal(403, "Resource not accessible by integration")
        return self.user

    def pull(self):
        return {"number": 7, "base": {"sha": self.project.sha("main")}, "head": {"sha": self.project.sha("change")}}

    def files(self):
        names = self.project.git("diff", "--name-only", "-z", "main...change").split("\0")[:-1]
        patches = self.project.git("diff", "main...change").split("\ndiff --git ")
        return [
            {"filename": name} if name in self.without_patch else {"filename": name, "patch": patch[patch.find("@@") :]}
            for name, patch in zip(names, patches, strict=False)
        ]

    def post_review(self, body, _):
        if (
            body.get("event") != "COMMENT"
            or not body.get("body")
            or body.get("commit_id") != self.project.sha("change")
        ):
            self.violations.append("a review needs its event, its body and the head commit")
        patches = {file["filename"]: file.get("patch", "") for file in self.files()}
        for comment in body.get("comments", []):
            first, last = comment.get("start_line", comment["line"]), comment["line"]
            if comment["side"] != "RIGHT" or (
                "start_line" in comment and (first >= last or "start_side" not in comment)
            ):
                raise Refusal(422, "Unprocessable Entity")
            if not any({first, last} <= hunk for hunk in new_lines(patches.get(comment["path"], ""))):
                raise Refusal(422, "Line could not be resolved")
            check_length(comment)
        for comment in body.get("comments", []):
            self.add(self.inline, comment)
        return self.add(self.reviews, {"body": body["body"]})

    def add(self, comments, body):
        check_length(body)
        comments.append({"user": self.user, **body, "id": next(self.ids)})
        return comments[-1]

    def edit(self, comments, body, parameters):
        check_length(body)
        (comment,) = [comment for comment in comments if comment["id"] == int(parameters["comment_id"])]
        if comment["user"] != self.user:
            self.violations.append("edited somebody else's comment")
        comment.update(body)
        return comment

    def route(self, method, path, query, body):
        for known, template in self.routes:
            found = re.fullmatch(self.prefix + re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template), path)
            if known == method and found:
                self.violations += departures(self.description, method, template, query, body)
                if found.groupdict().get("pull_number", "7") != "7":
                    raise Refusal(404, "Not Found")
                if method != "GET" and self.read_only:
                    raise Refusal(403, "Resource not accessible by integration")
                return self.routes[method, template](body, found.groupdict())
        self.violations.append(f"no such endpoint: {method} {path}")
        raise Refusal(404, "Not Found")


def check_length(comment):
    if len(comment["body"]) > MAX_BODY:
        raise Refusal(422, "Body is too long")


def new_lines(patch):
    """For each hunk, the head's lines that it shows, counted from its text."""
    hunks = []
    for row in patch.split("\n"):
        if row.startswith("@@"):
            number = int(re.search(r"\+(\d+)", row)[1])
            hunks.append(set())
        elif hunks and row[:1] in (" ", "+"):
            hunks[-1].add(number)
            number += 1
    return hunks


def departures(description, method, template, query, body):
    """How a request differs from what GitHub's OpenAPI description allows."""
    operation = description["paths"].get(template, {}).get(method.lower())
    if operation is None:
        return [f"undescribed operation {method} {template}"]
    shared = description["components"]["parameters"]
    parameters = [shared[p["$ref"].split("/")[-1]] if "$ref" in p else p for p in operation.get("parameters", [])]
    found = [f"undescribed parameter {name}" for name in query.keys() - {p["name"] for p in parameters}]
    if "requestBody" in operation:
        schema = closed(operation["requestBody"]["content"]["application/json"]["schema"])
        found += [error.message for error in jsonschema.Draft4Validator(schema).iter_errors(body)]
    elif body is not None:
        found.append(f"{method} {template} takes no body")
    return found


def closed(schema):
    """The schema with misspelt fields forbidden. GitHub would ignore them in silence."""
    if "items" in schema:
        return {**schema, "items": closed(schema["items"])}
    if "properties" in schema:
        properties = {name: closed(part) for name, part in schema["properties"].items()}
        return {**schema, "properties": properties, "additionalProperties": False}
    return schema


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        server, url = self.server, urlsplit(self.path)
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.requests.append((self.command, url.path))
        if server.waited < server.blocked_until:
            server.violations.append(f"asked again {server.blocked_until - server.waited:.0f} s too early")
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.answer(401, {"message": f"Bad credentials: {self.headers['Authorization']}"})
        fault = next((f for f in server.faults if f.method == self.command and url.path.endswith(f.ending)), None)
        query = dict(parse_qsl(url.query))
        try:
            if not fault or fault.after_effect:
                result = server.route(self.command, url.path, query, json.loads(content) if content else None)
        except Refusal as refusal:
            return self.answer(refusal.args[0], {"message": refusal.args[1]})
        if fault:
            return self.fail(fault)
        if isinstance(result, list):
            return self.page(url.path, query, result)
        return self.answer(200, result)

    do_GET = do_POST = do_PATCH = serve

    def fail(self, fault):
        self.server.faults.remove(fault)
        self.server.blocked_until = self.server.waited + fault.blocks_for
        headers = dict(fault.headers)
        if headers.get("x-ratelimit-remaining") == "0":
            headers["x-ratelimit-reset"] = str(int(time.time() + fault.blocks_for) + 1)
        if fault.status:
            self.answer(fault.status, {"message": fault.message}, headers)

    def page(self, path, query, items):
        size, number = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        origin = self.server.next_page_at or f"http://{self.headers['Host']}"
        link = {"Link": f'<{origin}{path}?per_page={size}&page={number + 1}>; rel="next"'}
        self.answer(200, items[(number - 1) * size : number * size], link if len(items) > number * size else {})

    def answer(self, status, result, headers=None):
        content = json.dumps(result).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **(headers or {}),
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
