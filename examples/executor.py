#!/usr/bin/env python3
"""A small Rota executor, with one handler. See docs/executor-protocol.md.

ROTA_TOKEN=... python3 executor.py URL GROUP ID
"""

import http.client
import itertools
import json
import os
import sys
import threading
import time
import urllib.error
import urllib.request
import uuid

HANDLERS = {"shout": lambda params: params.upper()}

url, group, executor_id = sys.argv[1:]
holding = set()  # Runs that are going, or whose result has not been acknowledged.


def post(path, body):
    """Returns the answer, or None if the call is worth trying again."""
    request = urllib.request.Request(
        f"{url}/api/v1/executor/{path}",
        json.dumps({"group": group, "id": executor_id, **body}).encode(),
        {"Authorization": f"Bearer {os.environ['ROTA_TOKEN']}", "Content-Type": "application/json"},
    )
    try:
        with urllib.request.urlopen(request, timeout=5) as response:
            return json.load(response)
    except urllib.error.HTTPError as refusal:
        print(refusal.code, refusal.read().decode(), file=sys.stderr)
    except (OSError, http.client.HTTPException) as failure:
        print(failure, file=sys.stderr)
    time.sleep(0.25)
    return None


def perform(start, installation):
    result = {"run": start["run"], "sequence": start["sequence"], "outcome": "succeeded"}
    logs = []
    try:
        result["output"] = HANDLERS[start["task"]["handler"]](start.get("params", ""))
        logs.append({"run": start["run"], "offset": 0, "text": result["output"] + "\n"})
    except Exception as error:
        result.update(outcome="failed", message=repr(error))
    report = {"installation": installation, "logs": logs, "results": [result]}
    while post("report", report) is None:
        pass
    holding.discard((installation, start["run"]))


incarnation = uuid.uuid4().hex
profile = {"slots": 8, "handlers": list(HANDLERS)}
seen = {"installation": "", "epoch": 0, "sequence": 0}
for beat in itertools.count(1):
    runs = [run for installation, run in holding.copy() if installation == seen["installation"]]
    heartbeat = {"incarnation": incarnation, "beat": beat, "profile": profile, "holding": runs}
    orders = post("heartbeat", {**heartbeat, **seen})
    if orders is None:
        continue
    if orders["installation"] != seen["installation"]:
        seen = {"installation": orders["installation"], "epoch": 0, "sequence": 0}
    if orders["epoch"] < seen["epoch"]:
        continue
    seen["epoch"] = orders["epoch"]
    for start in orders.get("starts", []):
        if start["sequence"] > seen["sequence"]:
            seen["sequence"] = start["sequence"]
            holding.add((seen["installation"], start["run"]))
            threading.Thread(target=perform, args=(start, seen["installation"])).start()
