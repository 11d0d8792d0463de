"""An OpenAI-compatible service on loopback that records each request in a file and replays the answer from another.

    python benchmarks/llm_relay.py DIRECTORY [--port 8090] [--timeout 900]
    LLM_BASE_URL=http://127.0.0.1:8090/v1 LLM_MODEL=relay LLM_DEADLINE=900 LLM_CONCURRENCY=20 copydesk issue build

It is for trying the prompts on a model, or a person, that cannot be served. A request is written to
DIRECTORY/HASH.request.json, and its call waits until DIRECTORY/HASH.answer.json holds JSON. The same request later
gets the same answer at once. The files hold the sources' text, so keep them out of the repository.
"""

import argparse
import hashlib
import json
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

POLL_SECONDS = 0.2


def estimate_tokens(text):
    """One token for every four ASCII characters, and one for each other character."""
    return round(sum(0.25 if character.isascii() else 1 for character in text))


def wait_for_answer(path, timeout):
    """Return the JSON in `path` as compact text, or None if there is none after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while True:
        with suppress(FileNotFoundError, ValueError):
            return json.dumps(json.loads(path.read_text("utf-8")), ensure_ascii=False)
        if time.monotonic() >= deadline:
            return None
        time.sleep(POLL_SECONDS)


def create_server(directory, port, timeout):
    class RelayHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
            recorded = json.dumps({message["role"]: message["content"] for message in messages}, ensure_ascii=False)
            name = hashlib.sha256(recorded.encode()).hexdigest()[:10]
            (directory / f"{name}.request.json").write_text(recorded, "utf-8")
            if (answer := wait_for_answer(directory / f"{name}.answer.json", timeout)) is None:
                self.send_error(503, f"{name}.answer.json was not written within {timeout} s")
                return
            usage = {
                "prompt_tokens": sum(estimate_tokens(message["content"]) for message in messages),
                "completion_tokens": estimate_tokens(answer),
            }
            choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": answer}}
            body = json.dumps({"choices": [choice], "usage": usage}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    directory.mkdir(parents=True, exist_ok=True)
    return ThreadingHTTPServer(("127.0.0.1", port), RelayHandler)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--port", type=int, default=8090)
    parser.add_argument("--timeout", type=float, default=900, help="seconds for which a call waits for its answer")
    options = parser.parse_args()
    create_server(options.directory, options.port, options.timeout).serve_forever()
