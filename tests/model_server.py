"""An OpenAI-compatible endpoint on loopback, which is as strict about tool calls as a real one.

It looks up a word when a question names `hesed`, fails on `fail`, says nothing to `empty`, sends a
web page for `html`, and otherwise answers. It compacts any history to one summary.
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CALL = {"name": "look_up_word", "arguments": '{"word": "hesed"}'}
SUMMARY = {"type": "compaction", "id": "cmp_1", "encrypted_content": "x"}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/responses/compact"):
            self._send(200, "application/json", json.dumps({"id": "r", "output": [SUMMARY]}))
            return
        messages = request["messages"]
        self.server.requests.append(messages)
        last = messages[-1]
        if last["content"] == "fail" or not _is_paired(messages):
            self._send(400, "application/json", json.dumps({"error": {"message": "refused"}}))
            return
        if last["content"] == "html":
            self._send(200, "text/html", "<html><body>Sign in to this network</body></html>")
            return
        if last["role"] == "user" and "hesed" in last["content"]:
            call = {"id": f"call-{len(messages)}", "type": "function", "function": CALL}
            reply, deltas = {"tool_calls": [call]}, [{"tool_calls": [call | {"index": 0}]}]
        else:
            words = [""] if last["content"] == "empty" else ["About ", "that: ", last["content"]]
            reply, deltas = {"content": "".join(words)}, [{"content": word} for word in words]
        finish = {"index": 0, "finish_reason": "stop" if "content" in reply else "tool_calls"}
        if not request.get("stream"):
            choice = finish | {"message": {"role": "assistant", "content": None} | reply}
            self._send(200, "application/json", _body("chat.completion", choice))
            return
        choices = [*({"index": 0, "delta": delta} for delta in deltas), finish | {"delta": {}}]
        events = [f"data: {_body('chat.completion.chunk', choice)}\n\n" for choice in choices]
        if last["content"] == "stall":
            self._send(200, "text/event-stream", "".join(events[:2]))
            self.server.ended.wait()
        else:
            self._send(200, "text/event-stream", "".join(events) + "data: [DONE]\n\n")

    def _send(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def _body(kind, choice):
    return json.dumps({"id": "r", "object": kind, "created": 0, "model": "m", "choices": [choice]})


def _is_paired(messages):
    waiting = set()
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return False
            waiting.remove(message["tool_call_id"])
        elif waiting:
            return False
        else:
            waiting = {call["id"] for call in message.get("tool_calls") or ()}
    return not waiting


@contextmanager
def serving():
    """The server has its `url`, and each request's messages in `requests`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.requests, server.ended = [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()
