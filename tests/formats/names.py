"""Prints the verbs, flags, policy keys and module options of an installation, one to a line."""

import json
import re
import subprocess
import sys


def option_names(start, options):
    for option in options:
        name = f"{start} {option['name']}"
        yield " ".join([f"{name}:", option["type"],
                        *(flag for flag in ("list", "named", "required") if option.get(flag))])
        yield from (f"{name} = {choice}" for choice in option.get("choices", []))
        yield from option_names(name, option.get("fields", []))


def public_names(callward):
    """`callward(*words)` returns what the command prints."""
    for verb in re.findall(r"^  ([a-z-]+)  ", callward("--help"), re.M):
        usage = re.split(r"^examples?:", callward(verb, "--help"), flags=re.M | re.I)[0]
        yield f"verb {verb}"
        yield from (f"verb {verb} {flag}"
                    for flag in re.findall(r"(?<![\w-])(--[a-z][a-z-]+|-[a-zA-Z])\b", usage))
    yield from (f"policy {key}" for key in json.loads(callward("schema"))["properties"])
    for module in map(json.loads, callward("modules", "--json").splitlines()):
        yield f"module {module['name']}"
        yield from option_names(f"module {module['name']}", module["options"])


if __name__ == "__main__":
    print(*sorted(set(public_names(
        lambda *words: subprocess.check_output([sys.argv[1], *words], text=True)))), sep="\n")
