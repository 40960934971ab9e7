"""What executor-wasi adds to the conformance suite: its folders, its refusals and signatures."""

import json
import select
import shutil
import socket
import subprocess

import pytest
from harness import SOURCE, codes, require
from sandboxes import listener, take_away
from wasmer import wasmer_options

pytestmark = pytest.mark.plain_only

MAGIC = "\0asm\1\0\0\0"
TOOL = {"tool": "probe", "args": {"n": 1}}


@pytest.fixture(scope="session")
def module(tmp_path_factory):
    path = tmp_path_factory.mktemp("wasi") / "probe.wasm"
    argv = ["clang", "--target=wasm32-wasi", "-O1", "-o", path, SOURCE / "tests/executors/probe.c"]
    require(shutil.which("clang") and subprocess.run(argv, check=False).returncode == 0,
            "clang, lld and wasi-libc")
    return path


def configure(scene, options, *entries, paths=None, tools=None):
    scene.policy(f"tools: {json.dumps(tools or {})}\nstack: " + json.dumps([
        {"module": "command", "with": {"allow": ["*", "./*", "@OUT@/*"], "opaque": "allow"}},
        {"module": "filesystem", "with": {"write": ["."], "unknown": "allow", **(paths or {})}},
        *entries, {"module": "executor-wasi", "with": options}]))


def stand_in(scene, script, **options):
    """Options that put a shell script in the runtime's place."""
    return {"program": str(scene.write("@CONF@/runtime", f"#!/bin/sh\n{script}\n")), **options}


def test_only_granted_folders_are_opened(scene, module):
    shutil.copy(module, scene.workspace)
    for name in "sub/here", "@OUT@/data/a", "@OUT@/docs/b", "@OUT@/lone", "@OUT@/beside":
        scene.write(name, name.split("/")[-1] + "\n")
    options = wasmer_options()
    configure(scene, options, paths={"read": ["@OUT@/docs"],
                                     "write": [".", "@OUT@/data", "@OUT@/lone"]})
    barred = ["show:@OUT@/lone", "show:@OUT@/beside", "create:@OUT@/docs/b",
              "show:/etc/os-release", "show:/proc/self/status", f"show:{options['program']}"]
    result = scene.result(["./probe.wasm", "show:@W@/sub/here", "show:@OUT@/data/a", "--net",
                           *barred])
    assert result["stdout"].splitlines() == [
        "here", "a", "failed --net", *(scene.fill(f"failed {step}") for step in barred)]
    assert {"wasi", "seccomp", "no-network"} <= set(result["protections"])


@pytest.mark.parametrize("mode, lands", [("staged", True), ("discard", False)])
def test_workspace_modes(scene, module, mode, lands):
    shutil.copy(module, scene.workspace)
    configure(scene, {**wasmer_options(), "workspace": mode})
    result = scene.result(["./probe.wasm", "create:@W@/made", "show:@W@/made"])
    assert result["stdout"] == "written\n"
    assert (scene.workspace / "made").exists() == lands


def test_a_host_without_namespaces_needs_a_waiver(scene, module):
    shutil.copy(module, scene.workspace)
    scene.write("here", "here\n")
    options = wasmer_options()
    take_away(scene, "userns")
    configure(scene, options)
    assert codes(scene.run(["./probe.wasm"])) == ["cannot-pin"]
    configure(scene, {**options, "waive": ["pinned-files"]})
    result = scene.result(["./probe.wasm", "show:here"])
    assert result["stdout"] == "here\n" and "waived:pinned-files" in result["protections"]


def sign(scene, path):
    assert scene.callward("keygen", "-W", "-s", "@CONF@/k.key").returncode == 0
    assert scene.callward("sign", "-s", "@CONF@/k.key", path).returncode == 0
    return {"module": "signed-tool", "with": {"keys": ["k.pub"], "require": ["**/*.wasm"]}}


def test_a_signed_tool_runs_until_it_changes(scene, module):
    path = scene.conf / "probe.wasm"
    path.write_bytes(module.read_bytes())
    configure(scene, wasmer_options(), sign(scene, path),
              tools={"probe": {"run": ["./probe.wasm", "show:-"]}})
    assert json.loads(scene.result(TOOL)["stdout"]) == {"n": 1}
    path.write_bytes(module.read_bytes() + b"\0\2\1x")
    assert codes(scene.run(TOOL)) == ["bad-signature"]


@pytest.mark.parametrize("is_signed", [True, False], ids=["signed", "unsigned"])
def test_the_runtime_gets_the_bytes_that_were_checked(scene, is_signed):
    path = scene.write("tool.wasm", MAGIC + "checked")
    runtime = stand_in(scene, 'echo ready; read -r go; for last; do :; done; tail -c 7 "$last"')
    configure(scene, runtime, *([sign(scene, path)] if is_signed else []))
    with scene.start("run", "-p", scene.policy_file, "--", "./tool.wasm", stdin=subprocess.PIPE,
                     stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        path.write_text(MAGIC + "swapped")
        assert process.communicate(b"go\n", timeout=60)[0] == b"checked"


def test_nothing_but_a_module_reaches_the_runtime(scene):
    scene.write("tool.wasm", MAGIC)
    scene.write("@OUT@/tool.wasm", MAGIC)
    scene.write("package.wasm", "\0webc003")
    scene.write("folder/wasmer.toml")
    configure(scene, stand_in(scene, "echo ran"))
    cases = [(["./tool.wasm"], []), (["tool.wasm"], ["not-wasm"]), ("./tool.wasm", ["not-wasm"]),
             (["./package.wasm"], ["not-wasm"]), (["./folder"], ["unreadable-module"]),
             (["owner/package"], ["unreadable-module"]),
             (["@OUT@/tool.wasm"], ["unreadable-module"]), ({"tool": "list_dir"}, ["unknown-task"])]
    verdicts = scene.submit_all("run", [call for call, _ in cases])
    assert [codes(verdict) for verdict in verdicts] == [expected for _, expected in cases]
    assert [verdict["result"]["stdout"] for verdict in verdicts if "result" in verdict] == ["ran\n"]


def test_the_runtime_has_no_network_whatever_the_stack_allows(scene):
    require(shutil.which("curl"), "curl")
    scene.write("tool.wasm", MAGIC)
    with listener(socket.AF_INET, ("127.0.0.1", 0)) as server:
        target = f"packages.test:{server.getsockname()[1]}"
        fetch = f"curl -sm 5 -o /dev/null -w %{{http_code}} http://{target}/"
        configure(scene, stand_in(scene, fetch),
                  {"module": "network",
                   "with": {"allow": [target], "hosts": {"packages.test": "127.0.0.1"}}})
        assert scene.result(["./tool.wasm"])["stdout"] == "403"
        assert select.select([server], [], [], 0)[0] == []


def test_the_command_for_wasmtime(scene):
    scene.write("tool.wasm", MAGIC)
    configure(scene, stand_in(scene, 'echo "$MODE" "$@"', runtime="wasmtime", env={"MODE": "x"}))
    assert scene.result(["./tool.wasm", "--dir=/"])["stdout"] == scene.fill(
        "x run -Ccache=n -Sinherit-env=y --dir=@W@::@W@ --dir=@W@::. -- @W@/tool.wasm --dir=/\n")


def test_refusals_name_the_remedy(scene):
    scene.write("tool.wasm", MAGIC)
    scene.write("@OUT@/a:b/file")
    configure(scene, {"program": "absent"})
    reason, = scene.run(["./tool.wasm"])["reasons"]
    assert reason["code"] == "no-runtime" and "install wasmer" in reason["message"]
    configure(scene, stand_in(scene, "true"), paths={"read": ["@OUT@/a:b"]})
    assert codes(scene.run(["./tool.wasm"])) == ["cannot-open-folder"]
    assert "staged" in scene.load_error("stack: [{module: executor-wasi, with: {workspace: x}}]")
