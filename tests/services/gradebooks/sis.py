"""A stateful OneRoster server on loopback, with the quirks and faults that a test asks for."""

import base64
import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

CLIENT_ID, SECRET = "scorecast", "a-secret-qzkvj"
_GRADEBOOK = ("categories", "lineItems", "results")
_KINDS = {"categories": "category", "lineItems": "lineItem", "results": "result"}


@dataclass
class Call:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes


def as_record(row):
    """A CSV row as the REST API gives it."""
    record = {}
    for name, value in (row | {"status": row["status"] or "active"}).items():
        if value == "":
            continue
        if name == "termSourcedIds":
            record["terms"] = [{"sourcedId": id} for id in value.split(",")]
        elif name.endswith("SourcedId"):
            record[name.removesuffix("SourcedId")] = {"sourcedId": value, "type": "reference"}
        else:
            record[name] = f"{value}T08:00:00.000Z" if name == "dueDate" else value
    return record


class FakeSis(ThreadingHTTPServer):
    """`intercept(call)` may answer first, with (status, headers, body) or "drop"."""

    daemon_threads = True

    def __init__(self, school, version="1.2"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.version = version
        self.tables = {table: {} for table in _KINDS}
        self.load(school)
        self.calls = []
        self.intercept = lambda call: None
        self.page_cap = 1000
        self.gives_totals = True
        # The start of the `next` links, if it gives any.
        self.link_base = None
        self.lists_by_class = True
        self.calls_per_token = 10**9
        self.expires_in = 3600
        self.tokens = {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def load(self, school):
        for table, rows in school.items():
            self.tables.setdefault(table, {}).update({r["sourcedId"]: as_record(r) for r in rows})

    def connection(self, **fields):
        return {
            "name": "test SIS",
            "version": self.version,
            "base_url": self.url,
            "token_url": f"{self.url}/token",
            "client_id": CLIENT_ID,
            "client_secret": SECRET,
            **fields,
        }

    def puts(self):
        return [call for call in self.calls if call.method == "PUT"]

    def answer(self, call):
        self.calls.append(call)
        if answer := self.intercept(call):
            return answer
        if call.path == "/token":
            return self._token(call)
        token = self.tokens.get(call.headers.get("authorization"))
        if token is None or token["calls"] >= self.calls_per_token:
            return 401, {}, {}
        token["calls"] += 1
        route = re.fullmatch(r"/ims/oneroster/(?:(\w+)/v1p2|v1p1)/(.+)", call.path)
        if route is None or (route[1] is None) != (self.version == "1.1"):
            return 404, {}, {}
        steps = [unquote(step) for step in route[2].split("/")]
        table = steps[0] if call.method == "PUT" else steps[-1]
        service = "gradebook" if table in _GRADEBOOK else "rostering"
        if table not in self.tables or route[1] not in (None, service):
            return 404, {}, {}
        scope = {"demographics": "roster-demographics"}.get(table, service.removesuffix("ing"))
        scope += ".createput" if call.method == "PUT" else ".readonly"
        if (
            f"https://purl.imsglobal.org/spec/or/v1p{self.version[-1]}/scope/{scope}"
            not in token["scopes"]
        ):
            return 403, {}, {}
        return self._put(table, steps[1], call) if call.method == "PUT" else self._list(steps, call)

    def _token(self, call):
        form = dict(parse_qsl(call.body.decode()))
        basic = "Basic " + base64.b64encode(f"{CLIENT_ID}:{SECRET}".encode()).decode()
        in_body = (form.get("client_id"), form.get("client_secret")) == (CLIENT_ID, SECRET)
        if form["grant_type"] != "client_credentials" or not (
            in_body or call.headers.get("authorization") == basic
        ):
            echo = f"{form} {call.headers}"
            return 401, {}, {"error": "invalid_client", "error_description": echo}
        token = f"token-{len(self.tokens)}"
        self.tokens[f"Bearer {token}"] = {"calls": 0, "scopes": form.get("scope", "").split()}
        return 200, {}, {"access_token": token, "expires_in": self.expires_in}

    def _list(self, steps, call):
        records = list(self.tables[steps[-1]].values())
        if len(steps) == 3:
            if not self.lists_by_class:
                return 404, {}, {}
            items = self.tables["lineItems"]
            own = {id for id, item in items.items() if item["class"]["sourcedId"] == steps[1]}
            records = [record for record in records if record["lineItem"]["sourcedId"] in own]
        start = int(call.query.get("cursor") or call.query.get("offset", 0))
        end = start + min(int(call.query.get("limit", 100)), self.page_cap)
        headers = {"X-Total-Count": len(records)} if self.gives_totals else {}
        if self.link_base is not None and end < len(records):
            query = urlencode({"cursor": end, "limit": end - start})
            headers["Link"] = f'<{self.link_base}{call.path}?{query}>; rel="next"'
        return 200, headers, {steps[-1]: records[start:end]}

    def _put(self, table, id, call):
        record = json.loads(call.body)[_KINDS[table]]
        references = {
            "class": "classes",
            "student": "users",
            "category": "categories",
            "lineItem": "lineItems",
        }
        if record["sourcedId"] != id or any(
            record[name]["sourcedId"] not in self.tables[other]
            for name, other in references.items()
            if name in record
        ):
            return 422, {}, {}
        is_new = id not in self.tables[table]
        self.tables[table][id] = record
        return 201 if is_new else 200, {}, {}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        address = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): text for name, text in self.headers.items()}
        query = dict(parse_qsl(address.query))
        answer = self.server.answer(Call(self.command, address.path, query, headers, body))
        if answer == "drop":
            self.close_connection = True
            return
        status, headers, body = answer
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass
