"""Collects scenarios/*.yaml: each document is a policy, a few files, and cases for it."""

import json

import pytest
import yaml
from harness import BUILD, Scene, codes
from scenes import open_folder


def pytest_collect_file(file_path, parent):
    if file_path.suffix == ".yaml" and file_path.parent.name == "scenarios":
        return ScenarioFile.from_parent(parent, path=file_path)
    return None


class ScenarioFile(pytest.File):
    def collect(self):
        for number, document in enumerate(yaml.safe_load_all(self.path.read_text()), 1):
            yield Scenario.from_parent(self, name=document.get("name", str(number)),
                                       document=document)


class Scenario(pytest.Item):
    def __init__(self, *, document, **options):
        super().__init__(**options)
        self.document = document

    def runtest(self):
        faults = []
        for verb, cases in self.batches():
            with open_folder() as root:
                scene = self.set_up(Scene(BUILD / "prefix", root))
                verdicts = scene.submit_all(verb, [case["call"] for case in cases])
                for case, verdict in zip(cases, verdicts):
                    messages = " ".join(reason["message"] for reason in verdict["reasons"])
                    if (verdict["decision"] != case["expect"]
                            or ("code" in case and case["code"] not in codes(verdict))
                            or scene.fill(case.get("message", "")) not in messages):
                        faults.append(f"{case}\n    got {json.dumps(verdict)}")
        if faults:
            pytest.fail("\n".join(faults), pytrace=False)

    def batches(self):
        cases = self.document["cases"]
        if singles := [case for case in cases if "steps" not in case]:
            yield "check", singles
        yield from (("authorize", case["steps"]) for case in cases if "steps" in case)

    def set_up(self, scene):
        policy = self.document["policy"]
        if isinstance(policy, str):
            beside = self.path.parent / policy
            scene.policy_file = beside if beside.exists() else policy
        else:
            scene.write(scene.policy_file, json.dumps({"version": 1, **policy}, ensure_ascii=False))
        for name, text in self.document.get("files", {}).items():
            scene.write(name, text)
        for name, target in self.document.get("links", {}).items():
            link = scene.workspace / scene.fill(name)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(scene.fill(target))
        return scene

    def repr_failure(self, excinfo, style=None):
        return str(excinfo.value)

    def reportinfo(self):
        return self.path, 0, self.name
