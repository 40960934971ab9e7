"""Each limit, over the whole tree, with cgroups (root) and without. Every loop is bounded."""

import pytest
from sandboxes import allow_programs, in_namespace, python, results, take_away


def both(scene, code, small, large):
    """The results of a control that stays under a limit, and of a run that would pass it."""
    under, over = results(scene, [python(code.replace("AMOUNT", str(n))) for n in (small, large)])
    assert (under["exit_code"], under["limit"], under["stdout"]) == (0, None, "finished\n"), under
    assert "finished" not in over["stdout"], over
    return over


def test_cpu_counts_all_processes(any_user):
    allow_programs(any_user, limits="cpu: 400ms")
    over = both(any_user, """
        import os, time
        for _ in range(AMOUNT):
            if not os.fork():
                while time.process_time() < 0.05: pass
                os._exit(0)
            os.wait()
        print('finished')
        """, 1, 60)
    assert over["limit"] == "cpu" and 400 <= over["usage"]["cpu_ms"] < 2000


@pytest.mark.plain_only
def test_cpu_counts_children_that_nobody_waits_for(any_user):
    allow_programs(any_user, limits="cpu: 400ms")
    over = both(any_user, """
        import os, signal, time
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        for _ in range(AMOUNT):
            reader, writer = os.pipe()
            if not os.fork():
                while time.process_time() < 0.15: pass
                os._exit(0)
            os.close(writer); os.read(reader, 1)
        print('finished')
        """, 1, 30)
    assert over["limit"] == "cpu"


def test_wall(scene):
    allow_programs(scene, limits="wall: 300ms")
    result = scene.result(["sleep", "20"])
    assert (result["limit"], result["signal"]) == ("wall", 9)
    assert 300 <= result["usage"]["wall_ms"] < 10_000


MEMORY = {
    "heap": "held.append(b'x' * 2**23)",
    "children": "os.fork() or (held.append(b'x' * 2**23), time.sleep(5), os._exit(0))",
    "shared": "held.append(mmap.mmap(-1, 2**23)); held[-1].write(bytes(2**23))",
    "memfd": "os.write(os.memfd_create('m'), bytes(2**23))",
    "tmpfs": "open(f'/dev/shm/{n}', 'wb').write(bytes(2**23))",
    "system-v": "at = libc.shmat(libc.shmget(0, 2**23, 0o600), 0, 0); ctypes.memset(at, 1, 2**23); "
                "libc.shmdt(ctypes.c_void_p(at))",
}


@pytest.mark.parametrize("kind", MEMORY)
def test_memory_of_every_kind(any_user, kind):
    allow_programs(any_user, limits="memory: 48MiB")
    over = both(any_user, f"""
        import ctypes, mmap, os, time
        libc = ctypes.CDLL(None); libc.shmat.restype = ctypes.c_void_p
        held = []
        for n in range(AMOUNT):
            {MEMORY[kind]}
        time.sleep(0.03 if AMOUNT == 2 else 5)
        print('finished')
        """, 2, 12)
    assert over["limit"] == "memory"


def test_memory_that_processes_share_counts_once(any_user):
    allow_programs(any_user, limits="memory: 64MiB")
    result = any_user.result(python("""
        import os, time
        held = b'x' * 2**25
        for _ in range(5):
            os.fork() or (time.sleep(0.2), os._exit(0))
        for _ in range(5): os.wait()
        """))
    assert (result["exit_code"], result["limit"]) == (0, None)


FORKS = """
    import os, time
    for _ in range(AMOUNT):
        os.fork() or (time.sleep(5), os._exit(0))
    time.sleep(0.03 if AMOUNT < 8 else 5)
    print('finished')
    """


def test_processes(any_user):
    allow_programs(any_user, limits="processes: 8")
    over = both(any_user, FORKS, 7, 8)
    assert over["limit"] == "processes" and "processes-sampled" not in over["protections"]


def test_processes_are_sampled_where_the_kernel_will_not_count(scene):
    allow_programs(scene, limits="processes: 8")
    in_namespace(scene, "mount -t tmpfs none /sys/fs/cgroup")
    over = both(scene, FORKS, 7, 40)
    assert over["limit"] == "processes" and "processes-sampled" in over["protections"]


def test_file_size_and_open_files(any_user):
    allow_programs(any_user, limits="file_size: 1MiB, open_files: 20")
    under, over, files = results(any_user, [
        "head -c 1048576 /dev/zero >under", "head -c 3000000 /dev/zero >over", "ulimit -Hn"])
    assert (under["exit_code"], over["limit"], files["stdout"]) == (0, "file_size", "20\n")
    assert (any_user.workspace / "over").stat().st_size == 2**20


FILES = """
    import os, tempfile, time
    held = []
    try:
        for n in range(AMOUNT):
            held.append(OPEN)
            held[-1].write(bytes(2**20))
    except OSError:
        pass
    time.sleep(0.03 if AMOUNT == 3 else 5)
    print('finished')
    """


@pytest.mark.parametrize("mode, opener", [
    ("direct", "open(f'/tmp/{n}', 'wb', 0)"), ("direct", "open(f'file{n}', 'wb', 0)"),
    ("direct", "tempfile.TemporaryFile(dir='.', buffering=0)"),
    ("discard", "open(f'file{n}', 'wb', 0)")], ids=["tmp", "workspace", "deleted", "overlay"])
def test_disk(any_user, mode, opener):
    allow_programs(any_user, limits="disk: 4MiB", executor=f"workspace: {mode}")
    assert both(any_user, FILES.replace("OPEN", opener), 3, 12)["limit"] == "disk"


def test_disk_counts_neither_what_was_there_nor_what_was_deleted(any_user):
    any_user.write("large", "x" * 2**23)
    allow_programs(any_user, limits="disk: 4MiB")
    result = any_user.result(python("""
        import os, time
        open('large', 'a').write('more')
        for _ in range(12):
            open('brief', 'wb').write(bytes(2**19)); time.sleep(0.03); os.remove('brief')
        """))
    assert (result["exit_code"], result["limit"]) == (0, None)


def test_disk_counts_what_an_older_file_gains(any_user):
    any_user.write("log", "old")
    allow_programs(any_user, limits="disk: 4MiB")
    assert both(any_user, FILES.replace("OPEN", "open('log', 'ab', 0)"), 3, 12)["limit"] == "disk"


def test_limits_hold_without_namespaces(any_user):
    allow_programs(any_user, limits="disk: 4MiB, processes: 8, memory: 48MiB")
    take_away(any_user, "userns")
    in_tmp = FILES.replace("OPEN", "tempfile.NamedTemporaryFile(buffering=0)")
    assert both(any_user, in_tmp, 3, 12)["limit"] == "disk"
    assert both(any_user, FORKS, 7, 40)["limit"] == "processes"
    heap = "import time; held = b'x' * AMOUNT; time.sleep(AMOUNT // 2**25); print('finished')"
    assert both(any_user, heap, 2**20, 2**27)["limit"] == "memory"
