"""The one-file viewer, in Chromium with the network off."""

import base64
import io
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import traces
from benchmarks import make_mevis
from clips import encode, number_on, numbered, save_frames
from PIL import Image
from playwright.sync_api import expect
from scripted import ACCEPT, BOX, NOTHING, REJECT, SCAN, scripted
from traces import MARKUP, reason, result, square

import rcot
from rcot.cli import main
from rcot.render.steps import sections, split_steps
from rcot.video.masks import Masks

pytestmark = pytest.mark.slow  # they start a browser


@pytest.fixture
def visit(browser):
    faults = []

    def visit(path, width=1200, **options):
        viewport = {"width": width, "height": 800}
        page = browser.new_context(offline=True, viewport=viewport, **options).new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
        page.goto(path.as_uri())
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    assert not faults


@pytest.fixture
def view(tmp_path):
    def view(*arguments):
        out = ["--out", str(tmp_path / "page.html"), "--overwrite"]
        assert main(["view", *map(str, arguments), *out]) == 0
        return tmp_path / "page.html"

    return view


@pytest.fixture
def saved(tmp_path):
    result(tmp_path / "frames").save(tmp_path / "out")
    save_frames(tmp_path / "truth", (255 * square(frame) for frame in range(24)))
    return tmp_path / "out"


def frame_shown(scope):
    """Read from the picture's own pixels."""
    data = scope.locator(".stage image").get_attribute("href").partition(",")[2]
    return number_on(np.asarray(Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB")))


def test_stepping_through_the_rounds(visit, saved):
    page = visit(saved / "trace.html")
    panel = page.get_by_role("tabpanel")
    assert page.get_by_role("tab").all_inner_texts() == ["Scan", "Round 1 B", "Round 2 A", "Ground"]
    assert page.locator(".marks button").all_inner_texts() == ["1B", "2A", "★"]
    assert page.locator(".strip img").count() == 12 and frame_shown(page) == 17
    box = page.locator(".shapes .box:visible")
    assert [float(box.get_attribute(a)) for a in ("x", "y", "width", "height")] == [32, 24, 64, 24]
    assert page.locator(".shapes circle:visible").get_attribute("cx") == "64.0"

    page.get_by_role("button", name="1B").click()
    assert frame_shown(page) == 3 and not box.count()
    expect(panel).to_contain_text("Frame 3 does not show enough")
    expect(panel.locator("pre")).to_contain_text('We are looking for: "the bar"')
    assert panel.locator(".said span").all_inner_texts() == ["think", "it is hidden", "answer", "B"]
    page.get_by_role("tab", name="Round 2").click()
    assert panel.locator(".answer span:last-child").all_inner_texts() == ["9", "A"]


def test_the_marks_lie_where_their_frames_do(visit, saved):
    page = visit(saved / "trace.html")
    lane = page.locator(".lane.visible").bounding_box()

    def frames(selector):
        box = page.locator(selector).bounding_box()
        return [24 * (x - lane["x"]) / lane["width"] for x in (box["x"], box["x"] + box["width"])]

    assert frames(".visible rect") == pytest.approx([4, 20], abs=0.1)
    middles = [
        np.mean(frames(each)) for each in (".marks .B", ".star", ".strip .key", ".playhead i")
    ]
    assert middles == pytest.approx([3.5, 17.5, 17.5, 17.5], abs=0.1)


def test_scrubbing_and_playing_against_the_truth(visit, view, saved, tmp_path):
    page = visit(view(saved / "trace.json", "--truth", tmp_path / "truth"))
    for frame, j, left in ((5, "1.00", 32), (14, "0.33", 64)):
        page.get_by_role("slider").fill(str(frame))
        expect(page.locator(".readout")).to_contain_text(f"frame {frame} · J {j} · F")
        assert frame_shown(page) == frame
        lefts = [
            page.locator(f".{n} path").first.evaluate("p => p.getBBox().x")
            for n in ("masks", "truth")
        ]
        assert lefts == [left, 32]
    page.get_by_label("masks").uncheck()
    expect(page.locator(".masks")).to_be_hidden()
    page.locator(".strip button").first.click()
    assert frame_shown(page) == 1 and not page.locator(".masks path").count()
    page.clock.install()
    page.get_by_role("button", name="Play").click()
    page.clock.run_for(500)
    page.get_by_role("button", name="Pause").click()
    assert (stopped := frame_shown(page)) != 1
    page.clock.run_for(500)
    assert frame_shown(page) == stopped


def test_the_keyboard_alone(visit, saved):
    page = visit(saved / "trace.html")
    for key in ("Tab", "Home", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert frame_shown(page) == 2
    for key in ("Tab", "Tab", "Tab", "ArrowLeft", "ArrowLeft"):  # past Play and the masks' box
        page.keyboard.press(key)
    expect(page.get_by_role("tab", selected=True)).to_have_text("Round 1 B")
    expect(page.get_by_role("tab", selected=True)).to_be_focused()
    assert frame_shown(page) == 3


def test_two_traces_scrub_together(visit, view, saved, tmp_path):
    result(tmp_path / "frames", (SCAN, ACCEPT, NOTHING)).save(tmp_path / "other")
    left, right = visit(view(saved, tmp_path / "other")).locator(".viewer").all()
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    assert (frame_shown(left), frame_shown(right)) == (3, 3)
    assert right.locator(".differs rect").count() == 16 and not left.locator(".differs").count()
    left.get_by_role("slider").fill("9")
    assert frame_shown(right) == 9 and not right.locator(".masks path").count()
    expect(right.locator("header")).to_contain_text("absent")
    expect(right.locator(".advice")).to_contain_text("If the target is there")
    left.locator(".stage svg").click()
    left.page.keyboard.press("ArrowRight")
    assert frame_shown(right) == 10
    left.page.clock.install()
    left.get_by_role("button", name="Play").click()
    right.get_by_role("button", name="Pause").click()
    stopped = frame_shown(left)
    left.page.clock.run_for(500)
    assert frame_shown(left) == stopped and left.get_by_role("button", name="Play").count()


def test_a_keyframe_that_was_never_accepted_is_flagged(visit, tmp_path):
    replies = (SCAN, REJECT, "<answer>5</answer>", REJECT, "<answer>6</answer>", REJECT, BOX)
    result(tmp_path / "frames", replies).save(tmp_path / "out")
    page = visit(tmp_path / "out/trace.html")
    expect(page.locator(".advice")).to_contain_text("accepted no keyframe")
    for said in ("the first of the rejected frames", "calls this one frame 2"):
        expect(page.get_by_role("tabpanel")).to_contain_text(said)


def test_the_target_is_chosen_among_the_truth_s_objects(visit, view, saved, tmp_path, capsys):
    both = (square(frame) + 2 * np.flipud(square(frame)) for frame in range(24))
    truth = save_frames(tmp_path / "both", both)
    merged = visit(view(saved, "--truth", truth))
    expect(merged.get_by_role("note")).to_contain_text("objects 1, 2")
    expect(merged.locator(".readout")).to_contain_text("J 0.20")
    expect(
        visit(view(saved, "--truth", truth, "--objects", 1)).locator(".readout")
    ).to_contain_text("J 0.33")
    noise = np.random.default_rng(0).integers(0, 255, (24, 96, 128, 3), np.uint8)
    for wrong in ([truth, "--objects", 3], [save_frames(tmp_path / "pictures", noise)]):
        given = ["view", saved, "--out", tmp_path / "p.html", "--truth", *wrong]
        assert main(list(map(str, given))) == 2
    assert "no object 3" in (said := capsys.readouterr().err) and "not masks" in said


def test_markup_stays_text(visit, tmp_path):
    replies = (SCAN.replace("Bars", MARKUP), ACCEPT.replace("clear", MARKUP), MARKUP, BOX)
    result(tmp_path / "<b>{{ 7 }}", replies, query=MARKUP).save(tmp_path / "out")
    page = visit(tmp_path / "out/trace.html")
    assert page.title() == f"rcot: {MARKUP}" and page.locator("h1").inner_text() == MARKUP
    assert page.locator(".said").filter(has_text=MARKUP).count() == 3
    assert "<b>{{ 7 }}" in page.locator(".run").text_content()
    assert not page.locator("[onerror]").count()


@pytest.mark.parametrize(
    ("replies", "tabs"),
    [
        ((), ["Scan failed"]),
        ((SCAN, REJECT), ["Scan", "Round 1 B", "Round 2 failed"]),
        ((SCAN, ACCEPT), ["Scan", "Round 1 A", "Ground failed"]),
    ],
)
def test_a_failed_trace_shows_the_replies_that_failed(visit, tmp_path, replies, tabs):
    result(tmp_path / "frames", (*replies, "what?", "eh?", "")).save(tmp_path / "out")
    page = visit(tmp_path / "out/trace.html")
    assert page.get_by_role("tab").all_inner_texts() == tabs
    assert page.get_by_role("tabpanel").locator(".said").all_inner_texts() == ["what?", "eh?"]
    expect(page.locator("header")).to_contain_text("no usable")
    expect(page.locator(".advice")).to_contain_text("Nothing was tracked")


def test_what_is_missing_is_said(visit, view, saved, tmp_path, capsys):
    (tmp_path / "frames").rename(tmp_path / "moved")
    page = visit(view(saved))
    expect(page.get_by_role("note")).to_contain_text("The video has moved")
    assert page.locator(".masks path").count() == 1 and "has moved" in capsys.readouterr().err
    shutil.rmtree(saved / "masks")
    page = visit(view(saved, "--video", tmp_path / "moved"))
    expect(page.get_by_role("note")).to_contain_text("The masks are missing")
    assert frame_shown(page) == 17


def test_an_evaluation_s_trace_finds_its_truth(visit, view, tmp_path, tiny_sam2):
    root, out = make_mevis(tmp_path / "mevis"), tmp_path / "run"
    (root / "valid_u/JPEGImages/u1/00005.jpg").unlink()
    policy = scripted(*(SCAN, ACCEPT, NOTHING) * 6)
    rcot.evaluate("mevis", root, out, policy=policy, tracker=tiny_sam2)
    expect(visit(view(out / "traces/u0/3.json")).locator(".score")).to_have_text("J&F 0.600")
    expect(visit(view(out / "traces/u1/3.json")).locator("header")).to_contain_text(
        "missing (00005)"
    )
    shutil.rmtree(root)
    expect(visit(view(out / "traces/u0/3.json")).get_by_role("note").first).to_contain_text(
        "dataset"
    )


def test_without_scripts_every_step_is_there(visit, saved):
    page = visit(saved / "trace.html", java_script_enabled=False)
    assert page.get_by_role("tabpanel").count() == 4 and frame_shown(page) == 17


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_narrow_screen_and_enough_contrast(visit, view, saved, tmp_path, scheme):
    page = visit(view(saved, saved, "--truth", tmp_path / "truth"), 340, color_scheme=scheme)
    assert page.evaluate("document.documentElement.scrollWidth") == 340

    def luminance(selector, style):
        text = page.locator(selector).first.evaluate(f"e => getComputedStyle(e).{style}")
        values = np.array(text[4:-1].split(","), float) / 255
        return ((values + 0.055) / 1.055) ** 2.4 @ (0.2126, 0.7152, 0.0722) + 0.05

    paper = luminance("html", "backgroundColor")
    assert (paper > 0.5) == (scheme == "light")
    inks = [luminance(each, "color") for each in ("h1", "summary", "b.J", "b.F")]
    assert all(max(ink / paper, paper / ink) > 4.5 for ink in inks)


@pytest.mark.slow
@pytest.mark.parametrize(("length", "size"), [(100, (480, 854)), (600, (60, 80))])
def test_the_worst_clip_makes_a_page_under_5_mb(visit, tmp_path, length, size):
    rng = np.random.default_rng(0)
    noise = (rng.integers(0, 256, (*size, 3), np.uint8) for _ in range(length))
    video = rcot.Video(save_frames(tmp_path / "noise", noise, ".jpg"))
    trace, masks = reason(video, "it", scripted(SCAN, ACCEPT, BOX)), Masks(video)
    for frame in range(length):
        masks[frame] = rng.integers(0, 3, (size[0] // 10, size[1] // 2)).repeat(10, 0).repeat(2, 1)
    found = rcot.Result(video, masks, replace(trace, visible=masks.visible()))
    path = tmp_path / "page.html"
    path.write_text(rcot.widgets.Viewer(found, truth=masks).page, encoding="utf-8")
    assert path.stat().st_size < 5_000_000
    page = visit(path)
    page.get_by_role("slider").press("End")
    expect(page.locator(".readout")).to_contain_text(f"frame {length - 1} ")
    assert ("of the 600 frames" in page.locator("header").inner_text()) == (length == 600)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["out/trace.json", "--out", "out/trace.json"], "must end in .html"),
        (["frames", "--out", "p.html"], "trace.json: No such file"),
        (["out", "--video", "truth/00000.png", "--out", "p.html"], "not 24 of 128x96"),
        (["out", "--truth", "out", "--out", "p.html"], "0 masks for 24 frames"),
    ],
)
def test_view_refuses_what_does_not_fit(saved, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(saved.parent)
    assert main(["view", *arguments]) == 2
    assert cause in capsys.readouterr().err and rcot.Trace.load("out/trace.json")


def test_another_video_of_the_same_size_is_refused(view, saved, tmp_path, capsys):
    copy = encode(tmp_path / "copy.mp4", map(numbered, range(24)))
    assert "does not look like" not in view(saved, "--video", copy).read_text()
    other = encode(tmp_path / "other.mp4", map(numbered, reversed(range(24))))
    assert main(["view", str(saved), "--video", str(other), "--out", str(tmp_path / "p.html")]) == 2
    assert "other.mp4 does not look like the video that was traced" in capsys.readouterr().err


def test_after_back_the_controls_agree_with_the_picture(visit, view, saved):
    page = visit(saved / "trace.html")
    page.get_by_role("slider").fill("6")
    page.get_by_role("checkbox", name="masks").uncheck()
    page.goto(view(saved).as_uri())
    page.go_back()
    page.wait_for_function("() => !document.querySelector('[name=masks]').checked")
    expect(page.locator(".masks")).to_have_attribute("hidden", "")
    expect(page.get_by_role("slider")).to_have_value(str(frame_shown(page)))


def test_retries_stay_with_their_round(tmp_path):
    replies = (SCAN, "?", REJECT, "2", "9", ACCEPT, BOX)
    steps = split_steps(traces.result(tmp_path / "frames", replies).trace)
    assert [[call.reply for call in step.calls] for step in steps[1:3]] == [
        ["?", REJECT],
        ["2", "9", ACCEPT],
    ]


def test_sections_keep_every_word():
    reply = "Well. <THINK>a <b>c</b></THINK> so <answer>cut o"
    assert sections(reply) == [
        ("", "Well."),
        ("think", "a <b>c</b>"),
        ("", "so"),
        ("answer", "cut o"),
    ]


def test_a_format_1_trace_from_the_first_release(visit, view):
    page = visit(view(Path(__file__).parent / "stored/trace_v1.json"))
    assert page.get_by_role("tab").count() >= 3 and page.locator(".shapes .box:visible").count()
