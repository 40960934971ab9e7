"""A small MCP server. Any tool that it does not know returns the line that it was called with."""

import json
import os
import sys
import threading
import time

LOCK = threading.Lock()
SEEN = []


def send(text):
    with LOCK:
        sys.stdout.write(text + "\n")
        sys.stdout.flush()


def tools():
    if not os.path.exists("tools.json"):
        return []
    with open("tools.json", encoding="utf-8") as file:
        return json.load(file)


def call(name, args, line):
    if name in ("sleep", "hang"):
        time.sleep(args["seconds"])
    elif name == "spin":
        while time.process_time() < 20:
            pass
    elif name == "big":
        return "x" * args["size"]
    elif name == "seen":
        return json.dumps(SEEN)
    elif name == "exit":
        os._exit(7)
    elif name == "cat":
        try:
            with open(args["file"], encoding="utf-8") as file:
                return file.read()
        except OSError as error:
            return error.strerror
    return line


def answer(message, line):
    params = message.get("params", {})
    if "say" in params.get("_meta", {}):
        for text in params["_meta"]["say"]:
            send(text)
        return
    if message["method"] == "tools/call":
        text = call(params["name"], params.get("arguments", {}), line)
        result = {"content": [{"type": "text", "text": text}]}
    elif message["method"] == "tools/list":
        start = int(params.get("cursor", 0))
        result = {"tools": tools()[start:start + 4], "cacheScope": "public"}
        if start + 4 < len(tools()):
            result["nextCursor"] = str(start + 4)
    else:
        result = {"line": line}
    send(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}))


def main():
    for line in sys.stdin:
        line = line.rstrip("\n")
        SEEN.append(line)
        message = json.loads(line)
        if "id" not in message or "method" not in message:
            continue
        if message.get("params", {}).get("name") == "sleep":
            threading.Thread(target=answer, args=(message, line), daemon=True).start()
        else:
            answer(message, line)


main()
