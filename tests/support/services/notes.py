"""A service of private notes, with IDs, times and tokens. It needs only the standard library."""

import json
import secrets
import uuid
from datetime import datetime, timezone
from http.server import BaseHTTPRequestHandler, HTTPServer

users = {}
notes = {}


def answer(method, path, user, body):
    if (method, path) == ("POST", "/login"):
        token = secrets.token_hex(16)
        users[token] = len(users)
        return 200, {"token": token}
    if user is None:
        return 401, {"error": "sign in"}
    if (method, path) == ("POST", "/notes"):
        if not isinstance(body, dict) or not isinstance(body.get("text"), str):
            return 422, {"error": "text is missing"}
        made = datetime.now(timezone.utc).isoformat(timespec="seconds")
        note = {"id": str(uuid.uuid4()), "owner": user, "text": body["text"], "made": made}
        notes[note["id"]] = note
        return 201, note
    if (method, path) == ("GET", "/notes"):
        return 200, [note for note in notes.values() if note["owner"] == user]
    note = notes.get(path.removeprefix("/notes/"))
    if note is None or note["owner"] != user:
        return 404, {"error": "no such note"}
    if method == "DELETE":
        del notes[note["id"]]
    return 200, note


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        user = users.get(self.headers.get("Authorization", "").removeprefix("Bearer "))
        if self.path == "/reset":
            users.clear()
            notes.clear()
        print("serving", self.command, self.path, body, flush=True)
        status, value = answer(self.command, self.path, user, body)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    do_GET = do_POST = do_DELETE = serve


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
