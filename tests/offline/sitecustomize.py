"""On PYTHONPATH, this makes each Python process refuse and log what would leave the machine."""

import os
import sys


def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        fault = os.environ.get("ORT_DISABLE_TELEMETRY") != "1" and "ONNX Runtime's telemetry"
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        fault = beyond_loopback(arguments[1][0])
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        fault = beyond_loopback(arguments[0])
    else:
        return
    if fault:
        with open(os.environ["REFUSED_LOG"], "a", encoding="utf-8") as log:  # noqa: PTH123
            print(sys.argv[:1], fault, file=log)
        raise PermissionError(f"refused: {fault}")


def beyond_loopback(host):
    own = host in ("localhost", "::1", os.uname().nodename) or str(host).startswith("127.")
    return not own and host


sys.addaudithook(watch)
