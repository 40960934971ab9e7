#!/usr/bin/env python3
"""Times a whole `callward run` of an empty program on each executor, interleaved with bubblewrap.

Run it after `./dev test`, which makes the guest and installs wasmer, and install bubblewrap.
"""

import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
ROUNDS = 40
BUBBLEWRAP = ("bwrap --unshare-all --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib "
              "/lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp "
              "--die-with-parent --new-session /bin/true").split()


def runners(root):
    """For each name, its command and how many rounds it sits out between runs."""
    guest = max(BUILD.glob("vm-guest/*/initramfs"), key=lambda path: path.stat().st_mtime).parent
    wasmer = BUILD / "conda/wasmer"
    subprocess.run(["clang", "--target=wasm32-wasi", "-O2", "-xc", "-o", root / "w/true.wasm", "-"],
                   input=b"int main(void) { return 0; }", check=True)
    yield "bubblewrap", BUBBLEWRAP, 1
    for name, module, options, program, every in [
        ("native", "executor", {}, "true", 1),
        ("runc", "executor-oci", {"runtime": "runc"}, "true", 2),
        ("runsc", "executor-oci", {"runtime": "runsc"}, "true", 4),
        ("qemu, tcg", "executor-vm", {"accel": "tcg", "guest": str(guest)}, "true", 14),
        ("wasmer", "executor-wasi",
         {"program": f"{wasmer}/bin/wasmer", "libraries": [f"{wasmer}/lib"]}, "./true.wasm", 2),
    ]:
        policy = root / f"{name}.yaml"
        policy.write_text(json.dumps({"version": 1, "stack": [
            {"module": "command", "with": {"allow": ["*"]}},
            {"module": "filesystem", "with": {"write": ["."]}},
            {"module": "resource"}, {"module": module, "with": options}]}))
        yield name, [BUILD / "callward", "run", "-p", policy, "--", program], every


def main():
    with tempfile.TemporaryDirectory(prefix="callward-bench-") as name:
        root = Path(name)
        (root / "w").mkdir()
        commands = list(runners(root))
        times = {name: [] for name, _, _ in commands}
        for number in range(ROUNDS):
            for name, argv, every in commands:
                if number % every == 0:
                    time.sleep(0.05)  # The last sandbox is torn down after its command has exited.
                    started = time.perf_counter()
                    subprocess.run(argv, cwd=root / "w", stdin=subprocess.DEVNULL, check=True,
                                   env={"PATH": "/usr/bin:/bin", "HOME": str(root)})
                    times[name].append(time.perf_counter() - started)
    peer = statistics.median(times["bubblewrap"])
    for name, seconds in times.items():
        median = statistics.median(seconds)
        print(f"{name:12}{median * 1000:8.1f} ms {median / peer:7.2f} x  ({len(seconds)} runs)")


if __name__ == "__main__":
    main()
