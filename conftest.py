"""Gives every test folder the fixtures and the scenario files' collector in tests/support."""

pytest_plugins = ["scenes", "scenario_files"]
