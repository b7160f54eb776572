"""A pytest plug-in that writes the report which `runthrough prove` reads."""

import json
import os
import time

import pytest

TOOLS = os.path.dirname(os.path.abspath(__file__))
NESTED = "RUNTHROUGH_PROOF_NESTED"


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    # The JUnit file is only a fallback for when this plug-in is not loaded.
    if (getattr(config.option, "xmlpath", None) or "").startswith(TOOLS):
        config.option.xmlpath = None
    if os.environ.get(NESTED) or config.option.collectonly or config.option.help or config.option.version:
        return
    os.environ[NESTED] = "1"
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True
    config.pluginmanager.register(Reporter(str(config.rootdir)))


class Reporter:
    def __init__(self, root):
        self.root = root
        self.path = os.path.join(TOOLS, "reports", "lines-%d-%d" % (time.time() * 1e6, os.getpid()))
        self.report = open(self.path, "a", buffering=1, encoding="utf-8")
        self.running = {}
        self.unfinished = set()
        self.doctests = set()
        with open(os.path.join(TOOLS, "selection.json"), encoding="utf-8") as file:
            self.selection = json.load(file)

    def describe(self, nodeid):
        test, bracket, parameters = nodeid.partition("[")
        file, *names = test.split("::")
        if names:
            names[-1] += bracket + parameters
        return {"file": os.path.join(self.root, file), "names": names}

    def write(self, line):
        self.report.write(json.dumps(line) + "\n")

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        self.doctests = {item.nodeid for item in items if not isinstance(item, pytest.Function)}
        if self.selection:
            other = set(self.selection["otherFiles"])
            names = self.selection.get("names")
            described = [(item, self.describe(item.nodeid)) for item in items]
            items[:] = [
                item for item, one in described if one["file"] not in other and (names is None or one["names"] in names)
            ]
        self.unfinished = {item.nodeid for item in items}

    def pytest_collectreport(self, report):
        if report.failed:
            self.write({**self.describe(report.nodeid), "names": [], "outcome": "failed", "output": report.longreprtext[-4000:]})

    def pytest_runtest_logreport(self, report):
        line = self.running.setdefault(report.nodeid, {**self.describe(report.nodeid), "outcome": "passed"})
        if report.failed:
            line.update(outcome="failed", output=report.longreprtext[-4000:])
        elif line["outcome"] == "passed" and (report.skipped or hasattr(report, "wasxfail")):
            line["outcome"] = "skipped"
        # A worker of pytest-xdist that crashes reports no teardown.
        if report.when in ("teardown", "???"):
            number = report.location[1]
            is_doctest = report.nodeid in self.doctests or "[doctest]" in report.location[2]
            self.unfinished.discard(report.nodeid)
            self.write({**self.running.pop(report.nodeid), "line": number and number + 1, "isInCode": is_doctest})

    def pytest_sessionfinish(self):
        # pytest.exit() ends a session early with any exit code that it likes.
        if not self.unfinished:
            self.write({"end": True})

    def pytest_unconfigure(self):
        self.report.close()
