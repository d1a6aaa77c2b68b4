"""What the page says of an outcome, and of the objects behind it."""

from dataclasses import replace

import numpy as np
import pytest
import traces
from beliefs import PLAN, TIE, Believer, use_box_tracker
from playwright.sync_api import expect
from results import clip
from scripted import ACCEPT, BOX, REJECT, SCAN
from test_page import frame_shown, visit  # noqa: F401

import rcot
from rcot.render import figures
from rcot.render.media import Media
from rcot.render.page import embed, render_traces
from rcot.render.steps import split_steps
from rcot.trace import Call

pytestmark = pytest.mark.slow  # they start a browser


@pytest.fixture
def segment(tmp_path, monkeypatch):
    use_box_tracker(monkeypatch)
    cups = clip(tmp_path / "cups")
    return lambda query: rcot.segment(cups, query, policy=Believer())


@pytest.fixture
def show(visit, tmp_path):  # noqa: F811
    def show(*results, truth=None, **options):
        shown = [Media(each.trace, each.video, each.masks, truth) for each in results]
        (tmp_path / "page.html").write_text(render_traces(shown), encoding="utf-8")
        return visit(tmp_path / "page.html", **options)

    return show


def colours_by_number(page):
    """Of the objects that are drawn on the picture now."""
    pairs = page.locator(".shapes:not([hidden]) text").evaluate_all(
        "all => all.map(text => [text.textContent, getComputedStyle(text).color])"
    )
    return dict(pairs)


def test_a_phones_first_screen_has_the_whole_outcome(show, segment):
    page = show(segment("the cup"), width=360)
    header = page.locator("header")
    for said in ("unsure", "confidence 0.55", TIE, PLAN, "The runner-up is track 2"):
        expect(header).to_contain_text(said)
    picture = page.get_by_role("img", name="Track 2 on frame 1").bounding_box()
    assert picture["y"] + picture["height"] < 600
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.get_by_role("button", name="1B").bounding_box()["height"] >= 24


def test_an_object_has_one_number_and_colour_on_every_tab(show, segment):
    page = show(segment("the cup"))
    mask = page.locator(".masks path").evaluate("path => getComputedStyle(path).color")
    assert colours_by_number(page) == {"5": mask}
    rival = page.locator(".runner-up text").evaluate("text => getComputedStyle(text).color")
    assert rival != mask
    for tab in ("Scan", "Round 1", "Round 2", "jumps"):
        page.get_by_role("tab", name=tab).click()
        assert colours_by_number(page) == {"5": mask, "2": rival}
    rows = page.get_by_role("tabpanel").locator("tr").all_inner_texts()[1:]
    assert [row.split() for row in rows] == [
        ["5", "cup", "0.80", "0.55", "leads"],  # 0.55 is the final figure; the scan's was 0.40
        ["2", "cup", "0.70", "0.35", "behind"],
    ]


def test_an_absent_result_has_no_keyframe(show, segment):
    page = show(segment("a giraffe"))
    expect(page.locator("header")).to_contain_text("The best candidate is track 2")
    assert not page.locator(".star, .strip .key, .badge.A").count()
    assert "shows enough" not in page.locator("main").text_content()
    page.get_by_role("tab", name="Round 1").click()
    expect(page.get_by_role("tabpanel")).to_contain_text("Tracks 5 and 2 are close.")


@pytest.mark.parametrize(
    ("query", "has_target", "word"),
    [
        ("the left cup", True, "right"),
        ("the left cup", False, "wrong"),
        ("a giraffe", True, "wrong"),
        ("a giraffe", False, "right"),
    ],
)
def test_a_known_truth_leads_with_right_or_wrong(segment, query, has_target, word):
    truth = list(segment("the left cup").masks)
    if not has_target:
        truth = np.zeros_like(truth)
    result = segment(query)
    page = render_traces([Media(result.trace, result.video, result.masks, truth)])
    assert page.partition('<span class="badge ')[2].startswith(word)
    assert 'class="badge found"' not in page


def test_one_querys_steps_leave_anothers_picture_alone(show, tmp_path):
    first = traces.result(tmp_path / "frames")
    second = traces.result(tmp_path / "frames", (SCAN, ACCEPT, BOX), query="another")
    left, right = show(first, second).locator(".viewer").all()
    assert (frame_shown(left), frame_shown(right)) == (17, 3)
    left.get_by_role("tab", name="Round 2").click()
    assert frame_shown(right) == 3 and right.locator(".shapes .box:visible").count()


def test_the_keyframe_has_a_thumbnail_and_space_plays(show, tmp_path):
    result = traces.result(tmp_path / "frames", (SCAN, REJECT, "9", ACCEPT, BOX))
    untried = replace(result.trace.calls[2], frames=(1, 5, 7))  # as the nano model is shown them
    page = show(replace(result, trace=replace(result.trace, keyframe=16, calls=(untried,))))
    expect(page.locator(".strip .key")).to_have_text("16")
    assert "on 3 frames that it numbers 1, 3, 4" in page.locator("main").text_content()
    page.locator(".stage svg").click()
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()


def test_the_page_follows_a_notebooks_theme_and_not_the_systems(visit, segment, tmp_path):  # noqa: F811
    viewer = embed(render_traces([Media(segment("the cup").trace)]))
    (tmp_path / "lab.html").write_text(f'<body data-jp-theme-light="false">{viewer}', "utf-8")
    lab = visit(tmp_path / "lab.html", color_scheme="light")
    page = lab.frame_locator("iframe").locator("html")
    expect(page).to_have_css("background-color", "rgb(17, 17, 17)")
    lab.evaluate("document.body.dataset.jpThemeLight = 'true'")
    expect(page).to_have_css("background-color", "rgb(255, 255, 255)")


def test_a_loops_own_steps_have_their_names_frames_and_places(tmp_path):
    trace = traces.result(tmp_path / "frames", (SCAN, ACCEPT, BOX)).trace
    scan, *later = trace.calls
    calls = (scan, Call("count", (), "?", "2", 0), *later, Call("zoom", (7,), "?", "in", 0))
    trace = replace(trace, calls=calls)
    steps = [(step.name, step.frame) for step in split_steps(trace)]
    assert steps == [("Scan", 3), ("Count", None), ("Round 1", 3), ("Ground", 3), ("Zoom", 7)]
    assert 'data-step="3" tabindex="-1" class="star"' in render_traces([Media(trace)])


def test_rounds_on_one_frame_each_have_a_mark_and_their_looks_a_tab(show, segment):
    result = segment("the cup")
    first, second = result.trace.rounds
    rounds = (replace(first, proposal=second.proposal), second)
    calls = (Call("reselect", (1,), "Is it a cup?", "yes", 0),)
    page = show(replace(result, trace=replace(result.trace, rounds=rounds, calls=calls)))
    tabs = ["Scan", "jumps", "Round 1 B", "Looking again", "Round 2 A", "Ground"]
    assert page.get_by_role("tab").all_inner_texts() == tabs
    left, right = (page.get_by_role("button", name=name).bounding_box() for name in ("1B", "2A"))
    assert left["x"] + left["width"] <= right["x"]


def test_a_scans_picture_has_its_tracks(segment):
    result = segment("the cup")
    (axes,) = figures.boxes(result.video, 0, result.trace.scan).axes
    assert [patch.get_label() for patch in axes.patches] == ["track 2: cup", "track 5: cup"]
