"""Models whose replies are written in advance: in this process, or behind a loopback server."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rcot.policy.vlm import VLMPolicy

SCAN = "<think>look</think><description>Bars change.</description><answer>2</answer>"
ACCEPT = "<think>clear</think><answer>A</answer>"
REJECT = "<think>it is hidden</think><answer>B</answer>"
BOX = '<answer>[{"bbox_2d": [250, 250, 750, 500], "point_2d": [500, 375], "label": "bar"}]</answer>'
NOTHING = "<think>not here</think><answer>[]</answer>"


class ScriptedChat:
    coordinates = "thousandths"

    def __init__(self, replies):
        self.replies, self.messages = list(replies), []
        self.settings, self.models = {"kind": "scripted"}, {}

    def reply(self, message, max_new_tokens):
        self.messages.append(message)
        reply = self.replies.pop(0)
        if isinstance(reply, BaseException):
            raise reply
        return reply

    def seen_size(self, image):
        return image.size


class Agreeable:
    """A back end that accepts the first frame on offer, and boxes its middle."""

    def reply(self, message, max_new_tokens):
        return BOX if "bbox_2d" in message[-1] else ACCEPT if "A or B" in message[-1] else SCAN


def scripted(*replies):
    return VLMPolicy(ScriptedChat(replies))


class Server(ThreadingHTTPServer):
    """A reply is text, a (status, body) pair, or a number of seconds to say nothing for."""

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.replies, self.requests, self.models = [], [], ["some-vlm"]
        self.card = {"root": "Qwen/Qwen3-VL-2B-Instruct"}  # what it says of each, as vLLM does
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def list_models(self):
        return 200, json.dumps({"data": [{"id": name} | self.card for name in self.models]})

    def answer(self, request):
        return self.replies.pop(0)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send(*self.server.list_models())

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.headers["Authorization"], body))
        reply = self.server.answer(body)
        if isinstance(reply, float):
            time.sleep(reply)
        elif isinstance(reply, tuple):
            self.send(*reply)
        else:
            self.send(200, json.dumps({"choices": [{"message": {"content": reply}}]}))

    def send(self, status, text):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass
