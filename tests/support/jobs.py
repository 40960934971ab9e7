"""Makes commands with large inputs, for the tests of limits and of growth."""

import json
from collections import namedtuple

import hook_door
from harness import as_call

# `status` is the exit status once all of the input has been read and judged. A file's text may be
# a function of the scene. A job that is `timed` does much of its work in the kernel.
Job = namedtuple("Job", "argv stdin policy files status timed",
                 defaults=("", "stack: []", {}, 0, False))

EVERY_MODULE = """
tools:
  t: {}
  reads: {read: paths}
  trees: {read: {arg: paths, recursive: true}}
  deletes: {delete: paths}
  edits: {write: edits.path}
  gets: {url: urls}
  query: {sql: text}
  edit: {patch: text}
  fetch: {urls: text}
  find: {glob: patterns}
stack:
  - module: command
    with: {allow: ["*"], ask: [deploy], deny: [pip install, rm -rf /], opaque: deny}
  - module: filesystem
    with: {write: [.], deny: ["**/*.key", "**/.env"], deny_write: [.git/hooks]}
  - {module: network, with: {allow: [example.com], deny: [{host: example.com, path: /admin}]}}
  - {module: tool, with: {deny: [{tool: t, args: {text: {matches: "rm +-rf", optional: true}}}]}}
  - {module: sql, with: {read: ["*"], write: ["*"]}}
  - {module: patch}
  - {module: urls}
  - {module: glob}
  - {module: secrets}
  - module: flow
    with:
      labels: {web: {hosts: ["*"]}, private: {read: [private]}}
      deny: [{after: [web, private], write: [out]}]
  - {module: rate-limit, with: {limits: [{max: 1000000, per: 1h}]}}
  - module: lua
    with:
      cpu: 1m
      memory: 1GiB
      source: |
        function decide(call, action)
          if action.kind == "tool" and (call.args.force or #call.actions == 0) then
            return "deny"
          end
        end
  - {module: resource, with: {cpu: 1m, wall: 2m, output: 64MiB}}
  - {module: audit}
  - {module: executor, with: {workspace: staged}}
"""
POLICY = ["-p", "@CONF@/policy.yaml"]


def each(form, n, between=""):
    """`form` for each number below n, which stands for # and always has the same length."""
    return between.join(form.replace("#", f"{i:06}") for i in range(n))


def items(form, n):
    return each(form, n, "\0").split("\0")


def stream(text, status=0, policy=EVERY_MODULE, verb="authorize", **more):
    return Job([verb, *POLICY, "--json", "-"], text, policy, status=status, **more)


def call(what, status=0, **more):
    return stream(json.dumps(as_call(what)), status, **more)


def tool(name, status=0, files=None, **args):
    return call({"tool": name, "args": args}, status, files=files or {})


def folder(form, n):
    return dict.fromkeys(items(form, n), "")


def policy(text, what="ls", status=1, **more):
    return call(what, status, policy=text, verb="check", **more)


def entry(module, options, what, status=0):
    return policy(f"stack: [{json.dumps({'module': module, 'with': options})}]", what, status)


def hook(name, args, **more):
    return Job(["hook", "claude-code", *POLICY], json.dumps(
        hook_door.message("claude-code", name, args, **more)), EVERY_MODULE)


def mcp(*messages, **more):
    return Job(["mcp", *POLICY], "".join(json.dumps(each) + "\n" for each in messages),
               EVERY_MODULE, **more)


def set_up(scene, job):
    """Writes the job's policy and files, and returns its input."""
    scene.policy(job.policy)
    for name, text in job.files.items():
        scene.write(name, text(scene) if callable(text) else text)
    return scene.fill(job.stdin)
