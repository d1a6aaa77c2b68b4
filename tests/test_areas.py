"""An area's number stands for its code in every key, so it must change when its results do."""

import json

import pytest
from areas import FILE, MEASURES, differences, measure

from rcot.runtime import areas


@pytest.mark.parametrize("area", MEASURES)
def test_an_area_gives_the_values_that_its_number_stands_for(area, tmp_path):
    recorded = json.loads(FILE.read_text())[area]
    assert getattr(areas, area) == recorded["number"], "run `python tests/areas.py`"
    changed = differences(area, measure(area, tmp_path), recorded["values"])
    assert not changed, f"raise {area} in rcot/runtime/areas.py, and run `python tests/areas.py`"


def test_a_changed_metric_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr("rcot.metrics.masks._share_near", lambda *_: 1.0)
    recorded = json.loads(FILE.read_text())["SCORING"]["values"]
    assert differences("SCORING", measure("SCORING", tmp_path), recorded) == ["masks"]
