"""Each test has a process of its own, since OpenTelemetry can be set up only once in one."""

import json

import pytest

from support import run_python

APP = """
    import json
    from contextlib import suppress
    from opentelemetry import metrics, trace
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import InMemoryMetricReader
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
    from memkit_core import ConflictError, Memory

    def broken(prompt):
        raise RuntimeError(prompt)

    memory = Memory(embedder=None, llm=broken, background=False)
    chat = memory.session("anastasia", "clinic", actor="doctor")
    chat.search("before the app has set anything up")

    spans, reader, provider = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    trace.set_tracer_provider(provider)
    metrics.set_meter_provider(MeterProvider([reader]))

    with trace.get_tracer("app").start_as_current_span("request"):
        chat.add("I take warfarin", id="prescription")
    with suppress(ConflictError):
        chat.add("I take more warfarin", id="prescription")
    memory.flush()
    tokens = memory.session("anastasia", "pharmacy").context("Do I take warfarin?").tokens
    chat.verify("Your warfarin order is QX-99812.")
    memory.erase("anastasia")
    print(json.dumps({
        "tokens": tokens,
        "spans": [json.loads(span.to_json()) for span in spans.get_finished_spans()],
        "metrics": json.loads(reader.get_metrics_data().to_json()),
    }))
"""


@pytest.fixture(scope="module")
def emitted():
    return json.loads(run_python(APP))


def named(emitted, name):
    return [span for span in emitted["spans"] if span["name"] == name]


def test_operations_are_spans_within_the_apps_own(emitted):
    assert named(emitted, "memkit.add")[0]["parent_id"] == named(emitted, "request")[0]["context"]["span_id"]
    assert named(emitted, "memkit.context")[0]["attributes"]["memkit.tokens"] == emitted["tokens"] > 0
    assert named(emitted, "memkit.background.analyse")[0]["attributes"]["memkit.records"] == 1
    assert named(emitted, "memkit.verify")[0]["attributes"]["memkit.unsupported"] >= 1
    assert named(emitted, "memkit.erase")[0]["attributes"]["memkit.turn"] == 1


def test_a_failure_shows_by_its_type(emitted):
    failed = named(emitted, "memkit.add")[1]
    assert (failed["status"], failed["attributes"]["error.type"]) == (
        {"status_code": "ERROR"},
        "ConflictError",
    )
    assert named(emitted, "memkit.background.extract")[0]["status"] == {"status_code": "ERROR"}


def test_metrics(emitted):
    (scope,) = emitted["metrics"]["resource_metrics"][0]["scope_metrics"]
    points = {metric["name"]: metric["data"]["data_points"] for metric in scope["metrics"]}
    assert (
        sum(p["count"] for p in points["memkit.duration"] if p["attributes"]["memkit.operation"] == "add")
        == 2
    )
    figures = {point["attributes"]["memkit.figure"]: point["value"] for point in points["memkit.figures"]}
    assert figures["tokens"] == emitted["tokens"]


@pytest.mark.parametrize("private", ["warfarin", "anastasia", "clinic", "doctor", "prescription", "QX-"])
def test_nothing_private_is_emitted(emitted, private):
    assert private not in json.dumps(emitted)


def test_an_app_without_it_never_loads_it():
    script = """
        import sys
        from memkit_core import Memory
        with Memory(embedder=None) as memory:
            memory.session("ana", "monday").add("I live in Ghent")
            memory.flush()
            memory.health()
        print([name for name in ("opentelemetry", "jinja2") if name in sys.modules])
    """
    assert run_python(script) == "[]\n"
