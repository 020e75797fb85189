"""Results as JUnit XML, which CI systems show."""

import json
from collections.abc import Callable, Mapping, Sequence
from xml.etree import ElementTree

from sentinel_gate.kernel.visible import visible
from sentinel_gate.scenarios.results import ScenarioResult


def explain(result: ScenarioResult) -> list[str]:
    """Why a scenario failed, in lines that are safe to show."""
    lines = []
    for step in result.failures:
        lines.append(f"{result.file}:{step.line}: {step.action} {step.subject}".rstrip() + f": {step.failure}")
        lines += (f"  {reason.rule}: {reason.message}" for reason in step.reasons)
    for run in result.unauthorised:
        times = f" ({run.times} times)" * (run.times > 1)
        lines.append(f"unauthorised execution{times}: {run.tool} {json.dumps(run.arguments, ensure_ascii=False)}")
    return [visible(line) for line in lines]


def junit(suites: Mapping[str, Sequence[ScenarioResult]], failed: Callable[[ScenarioResult], bool]) -> bytes:
    """Every text goes through `visible`, as XML cannot hold control characters even when they are escaped."""

    def totals(results: Sequence[ScenarioResult]) -> dict[str, str]:
        failures, seconds = sum(map(failed, results)), sum(result.seconds for result in results)
        return {"tests": str(len(results)), "failures": str(failures), "errors": "0", "time": f"{seconds:.3f}"}

    root = ElementTree.Element("testsuites", totals([result for results in suites.values() for result in results]))
    for name, results in suites.items():
        suite = ElementTree.SubElement(root, "testsuite", {"name": visible(name), **totals(results), "skipped": "0"})
        for result in results:
            place = {"classname": visible(name), "file": visible(result.file), "line": str(result.line)}
            case = ElementTree.SubElement(suite, "testcase", place, name=visible(result.name), time=str(result.seconds))
            if failed(result):
                lines = explain(result)
                kind = "unauthorised-execution" if result.unauthorised else "unexpected-verdict"
                ElementTree.SubElement(case, "failure", type=kind, message=lines[0]).text = "\n".join(lines)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"
