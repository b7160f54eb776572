"""A pytest plugin that gives a verdict for each expectation. Load it with `pytest -p runthrough_pytest`.

It needs nothing but pytest, so that a test image needs no Node. Its last lines are those of `runthrough tester run`.
"""

import atexit
import json
import os
import re
import socket
import sys

import pytest

# Ordered from worst to best. Anything but "passed" is a failure, because a test that did not run proves nothing.
OUTCOMES = ["assertion", "set-up", "error", "skipped", "no test", "passed"]

# The server fills this in for its images:
#   all, own    The expectations that a test may be named for, and those that must have one here.
#   inherited   The tests that the task left as they were, as "path::name", or "path::" for a whole file.
#   skippable   Those of them that do not count if they are skipped.
#   absent      The variables of the components that were not built, and so are not running.
AGREED = {"all": [], "own": []}

# Each of those variables gets a URL under this name, so that it can be read, and a test that uses it can be told from the others.
NOT_BUILT = "not-built.invalid"


class Verdicts:
    def __init__(self):
        self.results = {}
        self.unfinished = {}
        self.status = None
        self.file = os.environ.get("RUNTHROUGH_RESULTS")
        self.running = None
        self.needs_absent = set()

    def refuse_absent(self, event, args):
        """An audit hook that fails each look-up of a component that is not running, and notes the test that asked."""
        if event in ("socket.getaddrinfo", "socket.gethostbyname", "subprocess.Popen") and NOT_BUILT in repr(args[:2]):
            self.needs_absent.add(self.running)
            if event != "subprocess.Popen":
                raise socket.gaierror(socket.EAI_NONAME, f"{args[0]!r} is a component that this task did not build")

    def pytest_runtest_logstart(self, nodeid):
        self.running = nodeid

    def excuse_of(self, result):
        """An inherited test proves nothing about this task if it was skipped before, or needs a component that is not running."""
        test, name, outcome = result["test"], result["name"], result["outcome"]
        if outcome == "skipped" and is_among("skippable", test, name):
            return "inherited"
        needs_absent = test in self.needs_absent or NOT_BUILT in result["detail"]
        return "not built" if outcome != "passed" and needs_absent and is_among("inherited", test, name) else None

    def note(self, test, name, ids, outcome, detail):
        before = self.results.get(test, {"outcome": "passed"})["outcome"]
        if test not in self.results or OUTCOMES.index(outcome) < OUTCOMES.index(before):
            self.results[test] = {"test": test, "name": name, "ids": ids, "outcome": outcome, "detail": detail}

    def flush(self, test):
        self.write(json.dumps(self.results[test]))

    def write(self, line):
        # Each line is written at once, so that a run which is killed still reports the tests that ended.
        if self.file:
            with open(self.file, "a", encoding="utf-8") as file:
                file.write(line + "\n")

    def pytest_collectreport(self, report):
        if not report.passed:
            test = report.nodeid + "::"
            self.note(test, report.nodeid, [], "skipped" if report.skipped else "error", report.longreprtext)
            self.flush(test)

    def pytest_collection_finish(self, session):
        for item in session.items:
            found = {"test": item.nodeid, "name": item.name, "ids": ids_of(item), "outcome": "error"}
            self.unfinished[item.nodeid] = {**found, "detail": "It did not finish."}
            self.write(json.dumps({**self.unfinished[item.nodeid], "stage": "found"}))

    def pytest_deselected(self, items):
        for item in items:
            self.note(item.nodeid, item.name, ids_of(item), "skipped", "It was deselected.")
            self.flush(item.nodeid)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item, call):
        report = (yield).get_result()
        if report.when == "setup" and report.passed:
            return
        failed = {"setup": "set-up", "call": "assertion", "teardown": "error"}[report.when]
        # unittest's own set-up runs within the call.
        if report.failed and re.search(r": in (async)?[sS]etUp$|def (async)?[sS]etUp\(", report.longreprtext, re.M):
            failed = "set-up"
        outcome = "passed" if report.passed else "skipped" if report.skipped else failed
        self.note(item.nodeid, item.name, ids_of(item), outcome, report.longreprtext)
        if report.when == "teardown":
            self.flush(item.nodeid)
            self.write(json.dumps({**self.unfinished.pop(item.nodeid, {}), "stage": "ended"}))

    def pytest_sessionfinish(self, session, exitstatus):
        self.status = exitstatus
        self.write("end")
        if exitstatus in (0, 1):
            session.exitstatus = int(set(self.rows().values()) != {"passed"})

    def rows(self):
        """The worst outcome of each expectation, with the name that its line has, and that of each test which names none."""
        rows = {}
        for result in [*self.results.values(), *self.unfinished.values()]:
            test, outcome = token(result["test"]), result["outcome"]
            for row in [] if self.excuse_of(result) else map(token, result["ids"] or [test]):
                if row not in rows or OUTCOMES.index(outcome) < OUTCOMES.index(rows[row][1]):
                    rows[row] = (row if outcome == "passed" or row == test else f"[{row}]{test}", outcome)
        missing = {token(one): "no test" for one in AGREED["own"] if token(one) not in rows}
        return {**missing, **dict(rows.values())}

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self):
        rows = self.rows()
        if not rows:
            rows["suite::empty"] = "no test"
        elif self.status not in (0, 1):
            rows["pytest::runner"] = "error"
        print()
        for result in filter(self.excuse_of, self.results.values()):
            print(token(result["test"]), f"SKIPPED ({self.excuse_of(result)})")
        for row, outcome in rows.items():
            print(row, "PASSED" if outcome == "passed" else f"FAILED ({outcome})")
        passed = list(rows.values()).count("passed")
        print(f"{passed} passed, {len(rows) - passed} failed", flush=True)


def token(name):
    return re.sub(r"\s", "_", name)


def is_among(key, test, name):
    path = test.split("::")[0]
    return any(f"{path}::{one}" in AGREED.get(key, []) for one in ["", name.split("[")[0]])


def ids_of(item):
    # Ids repeat from task to task, so an inherited test stands for itself.
    if is_among("inherited", item.nodeid, item.name):
        return []
    marked = [str(one) for mark in item.iter_markers("expectation") for one in mark.args]
    named = [one for one in AGREED["all"] if words(one) in words(item.name.split("[")[0])]
    return marked or sorted(named, key=len)[-1:]


def words(text):
    return "_" + re.sub(r"[\W_]+", "_", text.lower()) + "_"


def pytest_configure(config):
    config.addinivalue_line("markers", "expectation(*ids): the expectations that this test asserts")
    config.option.continue_on_collection_errors = True
    config.pluginmanager.register(VERDICTS)


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests():
    if (yield).excinfo:
        # pytest ends here if a conftest.py cannot be imported, before any plugin can report.
        atexit.register(print, "\nconftest.py:: FAILED (error)\n0 passed, 1 failed", flush=True)


VERDICTS = Verdicts()
for variable in AGREED.get("absent", []):
    os.environ.setdefault(variable, f"http://{variable.lower().replace('_', '-')}.{NOT_BUILT}")
if AGREED.get("absent"):
    sys.addaudithook(VERDICTS.refuse_absent)
