import importlib
import sys

import pytest

from tasks import ROOT


@pytest.mark.skipif(sys.platform == "win32", reason="the benchmark reads memory as Unix gives it")
def test_every_documented_name_is_timed_or_has_a_reason_not_to_be(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    scaling = importlib.import_module("scaling")
    assert len(list(scaling.documented())) > 100
    assert scaling.forgotten() == []
