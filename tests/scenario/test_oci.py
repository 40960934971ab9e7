"""The executor-oci module, beyond the conformance suite, on the real runtimes."""

import json
import os
import shutil
import socket
from pathlib import Path

import pytest
from harness import codes, require
from sandboxes import attempts, hidden, listener, outcomes, python, results, started, take_away
from web import serving

pytestmark = pytest.mark.plain_only
both = pytest.mark.parametrize("runtime", ["runc", "runsc"])


def configure(scene, runtime, limits=None, more=(), **options):
    require("program" in options or shutil.which(runtime, path="/usr/bin:/usr/sbin"), runtime)
    scene.policy("stack: " + json.dumps([
        {"module": "command", "with": {"allow": ["*"], "opaque": "allow"}},
        {"module": "filesystem", "with": {"write": ["."], "deny": ["**/.env"], "unknown": "allow"}},
        {"module": "resource", "with": limits or {}}, *more,
        {"module": "executor-oci", "with": {"runtime": runtime, **options}}]))


def refusal(scene):
    verdict = scene.run(["true"])
    assert verdict["decision"] == "deny", verdict
    return codes(verdict), verdict["reasons"][0]["message"]


@both
def test_programs_code_and_file_tools(any_user, runtime):
    scene = any_user
    configure(scene, runtime, env={"GIVEN": "yes"})
    shell, killed, missing, _, read = results(scene, [
        hidden("echo $GIVEN $(whoami) $(hostname); echo t >/tmp/t; cat /tmp/t; ls /etc/shadow"),
        python("import os; os.kill(os.getpid(), 10)"), ["no-such-program"],
        {"tool": "write_file", "args": {"path": "a/b", "content": "text"}},
        {"tool": "read_file", "args": {"path": "a/b"}}])
    assert (shell["stdout"], shell["exit_code"]) == ("yes sandbox sandbox\nt\n", 2)
    assert shell["protections"][0] == {"runc": "runc", "runsc": "gvisor"}[runtime]
    assert (killed["signal"], missing["exit_code"], read["stdout"]) == (10, 127, "text")
    assert (scene.workspace / "a/b").stat().st_uid == scene.workspace.stat().st_uid


def test_gvisor_is_another_kernel(scene):
    configure(scene, "runsc")
    assert scene.result(["uname", "-rv"])["stdout"] != scene.host("uname", "-rv").stdout


@pytest.mark.parametrize("runtime, lacking", [
    ("runc", None), ("runc", "landlock"), ("runsc", None)])
def test_the_program_has_no_power(scene, runtime, lacking):
    configure(scene, runtime)
    scene.write(".env", "dummy")
    if lacking:
        take_away(scene, lacking)
    with listener(socket.AF_UNIX, str(scene.workspace / "host.sock")):
        seen = outcomes(scene.result(attempts("""
            own = socket.socket(socket.AF_UNIX); own.bind('/tmp/own.sock'); own.listen()
            attempt('own', lambda: unix('/tmp/own.sock'))
            attempt('plain', lambda: open('plain', 'w'))
            attempt('socket', lambda: unix('host.sock'))
            attempt('hidden', lambda: open('.env'))
            attempt('uncover', lambda: syscall('umount2', b'.env', 2))
            attempt('root', lambda: open('/made', 'w'))
            attempt('namespace', lambda: syscall('unshare', 0x10000000))
            attempt('setuid', lambda: os.chmod('plain', 0o4755))
            attempt('init', lambda: open('/proc/1/mem', 'r+b'))
            attempt('trace', lambda: syscall('ptrace', 0x4206, 1, 0, 0))
            """)))
    assert [name for name, outcome in seen.items() if outcome == "ok"] == ["own", "plain"], seen


@both
def test_the_network_is_the_proxy(scene, runtime):
    with serving(scene.outside) as server:
        port = server.server_address[1]
        network = {"module": "network", "with": {
            "allow": [f"api.test:{port}", f"127.0.0.1:{port}"], "hosts": {"api.test": "127.0.0.1"}}}
        fetch = hidden(f"curl -s http://api.test:{port}/a; curl -s http://other.test:{port}/b")
        configure(scene, runtime, more=[network])
        proxied, requested = results(scene, [
            fetch, {"tool": "http_request", "args": {"url": f"http://api.test:{port}/c"}}])
        configure(scene, runtime, more=[network], network="none")
        closed = scene.result(hidden(f"curl -s http://127.0.0.1:{port}/d"))
        assert [path for _, path, _ in server.seen] == ["/a", "/c"]
    assert proxied["stdout"].startswith("served GET /a") and proxied["violations"]
    assert "served GET /c" in requested["stdout"]
    assert closed["exit_code"] == 7 and "no-network" in closed["protections"]


@both
def test_staged_changes_go_through_the_stack(scene, runtime):
    configure(scene, runtime, workspace="staged")
    results(scene, [hidden("echo a >kept"), hidden("mkdir d; echo b >d/.env; echo c >dropped")])
    assert [path.name for path in scene.workspace.iterdir()] == ["kept"]


@both
def test_a_signed_program_is_the_pinned_copy(scene, runtime):
    program = scene.write("greet", '#!/bin/sh\necho signed; echo "# more" >>"$0"\n')
    scene.callward("keygen", "-W", "-s", "@CONF@/k.key")
    assert scene.callward("sign", "-s", "@CONF@/k.key", program).returncode == 0
    configure(scene, runtime, more=[
        {"module": "signed-tool", "with": {"keys": ["k.pub"], "require": [str(program)]}}])
    assert scene.result([str(program)])["stdout"] == "signed\n"
    assert not program.read_text().endswith("# more\n")


@both
def test_a_signal_reaches_the_program(scene, runtime):
    configure(scene, runtime)
    script = "trap 'echo caught; exit 3' TERM; echo started; sleep 30 & wait"
    with started(scene, "--", *hidden(script)) as process:
        assert process.stdout.readline() == b"started\n"
        process.terminate()
        assert process.communicate(timeout=30)[0] == b"caught\n"


@both
@pytest.mark.parametrize("any_user", ["nobody"], indirect=True)
def test_limits_hold_without_cgroups(any_user, runtime):
    configure(any_user, runtime, {"cpu": "1s", "memory": "128MiB", "processes": 8})
    cpu, forks = results(any_user, [
        python("import time\nend = time.time() + 20\nwhile time.time() < end: pass"),
        attempts("""
            for n in range(9):
                attempt(n, lambda: os.fork() or os.execlp('sleep', 'sleep', '9'))
            """)])
    assert cpu["limit"] == "cpu"
    assert list(outcomes(forks).values()) == ["ok"] * 7 + ["EAGAIN"] * 2
    configure(any_user, runtime, {"memory": "128MiB"})
    memory = any_user.result(python("import time; held = b'x' * 2**28; time.sleep(5)"))
    assert memory["limit"] == "memory" and "memory-sampled" in memory["protections"]


@both
def test_a_seccomp_profile(scene, runtime):
    scene.write("@CONF@/profile.json", json.dumps({
        "defaultAction": "SCMP_ACT_ALLOW",
        "syscalls": [{"names": ["mkdir", "mkdirat"], "action": "SCMP_ACT_ERRNO"}]}))
    configure(scene, runtime, seccomp="profile.json")
    result = scene.result(attempts("""
        attempt('folder', lambda: os.mkdir('folder'))
        attempt('file', lambda: open('file', 'w'))
        """))
    assert outcomes(result) == {"folder": "EPERM", "file": "ok"}
    assert "seccomp-profile" in result["protections"]


@pytest.fixture
def rootfs(scene):
    """The host's shell and its libraries, and a file that the host does not have."""
    root = scene.outside / "rootfs"
    libraries = [word for word in scene.host("ldd", "/bin/sh").stdout.split() if word[0] == "/"]
    for path in ["/bin/sh", *libraries]:
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    scene.write(root / "etc/mark", "marked\n")
    (root / "link").symlink_to("etc/mark")
    return root


def shows_only_the_rootfs(scene):
    scene.write("script", "read mark </link; echo $mark /bin/* >made; echo x >/etc/mark\n")
    assert scene.result(["sh", "script"])["exit_code"] == 2
    assert (scene.workspace / "made").read_text() == "marked /bin/sh\n"


@both
def test_a_named_root_file_system(scene, rootfs, runtime):
    before = sorted(rootfs.rglob("*"))
    configure(scene, runtime, rootfs=str(rootfs))
    shows_only_the_rootfs(scene)
    assert sorted(rootfs.rglob("*")) == before
    configure(scene, runtime, rootfs=str(rootfs / "missing"))
    assert refusal(scene)[0] == ["no-image"]


def test_a_root_file_system_cannot_show_what_the_policy_hides(scene):
    scene.state.mkdir(parents=True, exist_ok=True)
    (scene.outside / "link").symlink_to(scene.workspace)
    for folder in "/", scene.outside / "link", scene.home, scene.state.parent:
        configure(scene, "runc", rootfs=str(folder))
        code, message = refusal(scene)
        assert code == ["cannot-hold-paths"] and "would show all of" in message


def test_an_image_of_podmans(scene, rootfs):
    configure(scene, "podman", image="localhost/local")
    store = scene.root / "podman"
    scene.env["CONTAINERS_STORAGE_CONF"] = str(scene.write(store / "storage.conf", f"""
        [storage]
        driver = "vfs"
        graphroot = "{store}/graph"
        runroot = "{store}/run"
        rootless_storage_path = "{store}/graph"
        """))
    scene.env["CONTAINERS_CONF"] = str(scene.write(store / "containers.conf", f"""
        [engine]
        cgroup_manager = "cgroupfs"
        events_logger = "none"
        lock_type = "file"
        runtime = "runc"
        tmp_dir = "{store}/tmp"
        """))
    code, message = refusal(scene)
    assert code == ["no-image"] and "import it first" in message
    scene.host("tar", "-C", rootfs, "-cf", "@OUT@/image.tar", ".")
    # For root, Podman keeps a cache in /var/lib whatever the settings say.
    private = ["unshare", "-m", "sh", "-ec", 'mount -t tmpfs none /var/lib; exec "$@"', "sh"]
    imported = scene.host(*private * (os.geteuid() == 0),
                          "podman", "import", "@OUT@/image.tar", "localhost/local")
    assert imported.returncode == 0, imported.stderr
    for _ in range(2):
        shows_only_the_rootfs(scene)
        assert len(list((scene.state / "images-1").iterdir())) == 1
    assert scene.host("podman", "ps", "--all", "--quiet").stdout == ""


def test_an_image_from_a_stand_in_for_docker(scene, rootfs):
    engine = scene.write("@CONF@/docker", f"""#!/bin/sh
        echo "$1" >>@OUT@/asked
        case $1 in
        image) echo sha256:{'a' * 64} ;;
        create) echo {'b' * 64} ;;
        export) test -e @OUT@/ready && tar -C {rootfs} -cf "$3" . ;;
        esac""")
    require(shutil.which("runc", path="/usr/bin:/usr/sbin"), "runc")
    configure(scene, "docker", image="local", program=str(engine))
    assert refusal(scene)[0] == ["no-image"] and not list((scene.state / "images-1").iterdir())
    scene.write("@OUT@/ready")
    shows_only_the_rootfs(scene)
    shows_only_the_rootfs(scene)
    asked = (scene.outside / "asked").read_text().split()
    assert asked == ["image", "create", "export", "rm"] * 2 + ["image"]


def test_crun_runs_the_call_or_says_why_not(scene):
    configure(scene, "crun")
    if Path("/sys/fs/cgroup/unified").exists():
        code, message = refusal(scene)
        assert code == ["sandbox-failed"] and "hybrid" in message
    else:
        assert scene.result(["echo", "ran"])["stdout"] == "ran\n"


def test_there_is_never_a_weaker_sandbox(scene):
    configure(scene, "runsc", program="missing")
    assert refusal(scene) == (
        ["no-runtime"], f"runsc is not at {scene.conf}/missing: install the package runsc")
    configure(scene, "runc", program=str(scene.write("@CONF@/broken", "#!/bin/sh\necho why\n")))
    assert refusal(scene)[1].endswith("broken did not start the container: why")
    configure(scene, "runc")
    take_away(scene, "userns")
    assert refusal(scene)[0] == ["no-sandbox"]


@pytest.mark.parametrize("options, profile, message", [
    ("runtime: podman", None, "podman needs an `image`"),
    ("runtime: runc, image: a", None, "`image` is for docker and podman"),
    ("runtime: docker, image: --help", None, "is not the name of an image"),
    ("runtime: runc, seccomp: p", {}, "has no defaultAction"),
    ("runtime: runc, seccomp: p",
     {"defaultAction": "SCMP_ACT_ERRNO", "syscalls": [{"includes": {"caps": []}}]}, "`includes`")])
def test_bad_options(scene, options, profile, message):
    scene.write("@CONF@/p", json.dumps(profile))
    assert message in scene.load_error(f"stack: [{{module: executor-oci, with: {{{options}}}}}]")
