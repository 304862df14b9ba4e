"""Real HTTP servers on loopback that answer as a test tells them to."""

import json
import socketserver
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Received:
    path: str
    headers: object
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def system(self):
        return "\n".join(
            message["content"] for message in self.body["messages"] if message["role"] == "system"
        )

    @property
    def last(self):
        return self.body["messages"][-1]["content"]


@dataclass
class Response:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG_UP = object()


class Server(ThreadingHTTPServer):
    """Answers from `script` in order, and then with `default`. Either may be a function of the request."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, default=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.default, self.requests = [], default, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def will(self, *answers):
        self.script += answers

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            answer = self.script.pop(0) if self.script else self.default
        answer = answer(request) if callable(answer) else answer
        return (
            answer if answer is HANG_UP or isinstance(answer, Response) else Response(self.body_for(answer))
        )

    def body_for(self, answer):
        return answer


class ModelServer(Server):
    """An OpenAI-compatible server. A plain string is the assistant's reply."""

    def __init__(self):
        super().__init__("Done.")

    def body_for(self, answer):
        return completion(answer) if isinstance(answer, str) else answer


def completion(content, finish_reason="stop", **message):
    return {
        "choices": [
            {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
        ],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5},
    }


def calling(name, /, **arguments):
    """A reply that calls one tool."""
    call = {
        "id": "call_1",
        "type": "function",
        "function": {"name": name, "arguments": json.dumps(arguments)},
    }
    return completion(None, "tool_calls", tool_calls=[call])


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.do_POST()

    def do_POST(self):
        length = int(self.headers["Content-Length"] or 0)
        raw = self.rfile.read(length)
        if len(raw) < length:
            return
        response = self.server.answer(Received(self.path, self.headers, raw))
        if response is HANG_UP:
            return
        body = response.body if isinstance(response.body, str | bytes) else json.dumps(response.body)
        body = body.encode() if isinstance(body, str) else body
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in {"Content-Length": len(body), **response.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Hanging(socketserver.ThreadingTCPServer):
    """Reads requests and never finishes an answer. It sends `opening`, and then `drip` again and again."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, opening=b"", drip=b""):
        super().__init__(("127.0.0.1", 0), None)
        self.opening, self.drip = opening, drip
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        # The connections on which something has arrived, until the client closes them.
        self.open = set()

    __enter__, __exit__ = Server.__enter__, Server.__exit__

    def finish_request(self, request, _):
        with suppress(OSError):
            if request.recv(65536):
                self.open.add(request)
                request.sendall(self.opening)
                request.settimeout(0.02 if self.drip else None)
                while True:
                    try:
                        if not request.recv(65536):
                            break
                    except TimeoutError:
                        request.sendall(self.drip)
        self.open.discard(request)
