"""Sums up the full sweep."""

from collections import Counter, defaultdict

from harness import IS_FULL


def pytest_terminal_summary(terminalreporter):
    totals = defaultdict(Counter)
    for report in terminalreporter.getreports("passed") if IS_FULL else []:
        for kind, outcomes in (value for name, value in report.user_properties if name == "faults"):
            totals[report.head_line.split("[")[0], kind].update(outcomes)
    for (test, kind), outcomes in sorted(totals.items()):
        terminalreporter.write_line(f"{test}, {sum(outcomes.values())} {kind}: {dict(outcomes)}")
