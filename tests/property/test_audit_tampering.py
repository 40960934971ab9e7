"""Each edit, removal, repeat or reordering of records is found, at the first record it touches."""

import itertools
import random

import pytest
from audit_log import Log

COUNT = 6


@pytest.fixture
def log(scene):
    log = Log(scene)
    log.ping(COUNT)
    return log


def test_any_changed_byte_is_found(log):
    chance, lines = random.Random(2), log.lines()
    for at in range(COUNT):
        line = lines[at]
        for offset in (0, len(line) - 2, len(line) - 1, *chance.sample(range(len(line)), 10)):
            other = bytes([line[offset] ^ chance.randrange(1, 256)])
            edit = chance.choice([other, other + line[offset:offset + 1], b""])
            if offset == len(line) - 1:
                edit = other
            log.replace([*lines[:at], line[:offset] + edit + line[offset + 1:], *lines[at + 1:]])
            log.assert_bad(at + 1, "")


def test_each_removal_is_found(log):
    kept = log.scene.write("kept", log.audit("checkpoint").stdout)
    lines = log.lines()
    for start, end in itertools.combinations(range(COUNT + 1), 2):
        log.replace(lines[:start] + lines[end:])
        log.assert_bad(start + 1, "missing", *(["-c", kept] if end == COUNT else []))


def test_each_swap_and_repeat_is_found(log):
    lines = log.lines()
    for first, second in itertools.combinations(range(COUNT), 2):
        swapped = list(lines)
        swapped[first], swapped[second] = lines[second], lines[first]
        log.replace(swapped)
        log.assert_bad(first + 1, "missing")
    for at in range(COUNT):
        log.replace(lines[:at + 1] + lines[at:])
        log.assert_bad(at + 2, "out of order")


def test_a_write_torn_at_any_byte_is_recovered(log):
    chance, whole = random.Random(3), log.path.read_bytes()
    for cut in (*range(1, 5), *chance.sample(range(5, len(log.lines()[-1])), 12)):
        log.replace([whole[:-cut]])
        log.ping(1)
        assert log.path.read_bytes().startswith(whole[:-cut])
        assert log.assert_good()["recoveries"] == (cut > 1)
