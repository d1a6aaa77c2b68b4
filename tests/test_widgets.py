"""The widgets in a running JupyterLab, and the pictures that stand in for them."""

import io
import pickle

import lab
import numpy as np
import pytest
import traces
from beliefs import Believer, use_box_tracker
from clips import numbered
from PIL import Image
from playwright.sync_api import expect
from results import clip
from scripted import ACCEPT, BOX, SCAN, scripted
from test_page import frame_shown
from traces import MARKUP

import rcot
from rcot import widgets

SETUP = """
from pathlib import Path
import rcot, traces
from clips import numbered
from rcot.widgets import *
from scripted import *
found = traces.result(Path("frames"))
found.save("out")
corners = ((8, 8), (72, 40))
truth = list(map(traces.square, range(24)))
"""
CELLS = {
    "setup": SETUP,
    "trace": "rcot.Trace.load('out/trace.json')",
    "pair": "Viewer(found, 'out', titles=['before', 'after'], truth=truth)",
    "group": "GroupViewer(traces.group())",
    "browser": "RunBrowser(traces.evaluation(Path('run'), 5000))",
    "playground": "policy = scripted(SCAN, ACCEPT, BOX, SCAN, BOX)\n"
    "Playground(['frames', 'no <b>such.mp4'], policy=policy, tracker=TRACKER)",
    "reward": "true = [rcot.Target(rcot.Box(x, y, x + 40, y + 40)) for x, y in corners]\n"
    "RewardExplorer(numbered(0), true, true[::-1])",
}


@pytest.fixture(scope="module")
def cell(browser, tiny_sam2, tmp_path_factory):
    cells = [source.replace("TRACKER", repr(tiny_sam2)) for source in CELLS.values()]
    with lab.serve(tmp_path_factory.mktemp("lab"), cells) as url:
        page = browser.new_page(viewport={"width": 1400, "height": 1000}, color_scheme="dark")
        outputs = lab.run_all(page, url)
        yield lambda name: outputs.nth(list(CELLS).index(name))
        assert not page.locator(
            "[data-mime-type='application/vnd.jupyter.stderr']"
        ).all_inner_texts()


def inside(output):
    return output.frame_locator("iframe")


@pytest.mark.slow
def test_a_trace_displays_as_the_viewer(cell):
    viewer = inside(cell("trace"))
    viewer.get_by_role("tab", name="Round 1").click()
    expect(viewer.get_by_role("tabpanel")).to_contain_text("it is hidden")
    assert frame_shown(viewer) == 3
    viewer.get_by_role("slider").fill("8")
    viewer.get_by_role("slider").press("ArrowRight")
    assert frame_shown(viewer) == 9 and viewer.locator(".masks path").count() == 1
    expect(cell("trace").locator("img")).to_be_hidden()
    page = viewer.locator("html")
    expect(page).to_have_css("background-color", "rgb(17, 17, 17)")
    viewer.get_by_text("Video, settings and models").click()
    height = page.evaluate("Math.ceil(document.body.getBoundingClientRect().height)")
    expect(cell("trace").locator("iframe")).to_have_css("height", f"{height}px")


@pytest.mark.slow
def test_two_traces(cell):
    before, after = (inside(cell("pair")).locator(".viewer").nth(n) for n in (0, 1))
    before.get_by_role("slider").fill("14")
    expect(after.locator(".readout")).to_contain_text("frame 14 · J 0.33")
    expect(after.locator(".title")).to_have_text("after")


@pytest.mark.slow
def test_a_group(cell):
    good, bad = (inside(cell("group")).locator(".rollout").nth(n) for n in (0, 1))
    expect(good.locator("td")).to_have_text(["1.00", "1.00", "2.00", "+0.71"])
    expect(bad.locator(".token").nth(1)).to_have_text(MARKUP)

    def shades(rollout):
        return rollout.locator(".token").evaluate_all(
            "all => all.map(t => getComputedStyle(t).backgroundColor)"
        )

    assert len({*shades(good)}) == 1 and shades(good) != shades(bad)
    inside(cell("group")).get_by_label("entropy").check()
    assert len({*shades(good)}) == 2 and shades(good) == shades(bad)


@pytest.mark.slow
def test_the_run_browser(cell):
    output = cell("browser")
    status, ids = output.get_by_role("status"), output.locator("tbody td:nth-child(2)")
    expect(status).to_have_text("1 to 10 of 5000, mean J&F 0.500")
    output.get_by_role("cell", name=MARKUP).click()
    expect(inside(output).locator("h1")).to_have_text(MARKUP)
    assert inside(output).locator(".masks path").count() == 1
    for key in ("ArrowDown", "Enter"):
        output.page.keyboard.press(key)
    expect(inside(output).locator("h1")).to_have_text("query 8")
    expect(inside(output).get_by_role("note")).to_contain_text("The masks are missing")

    output.get_by_role("button", name="J&F").click()
    expect(ids.first).to_have_text("4999")
    for name, value in {"kind": "moves", "outcome": "absent", "rounds": "2"}.items():
        output.get_by_role("combobox", name=name).select_option(value)
    output.get_by_role("spinbutton", name="to", exact=True).fill("0.1")
    expect(status).to_contain_text("1 to 10 of 17")
    output.get_by_role("button", name="Next").click()
    expect(ids).to_have_text(["180", "150", "120", "90", "60", "30", "0"])
    output.get_by_role("searchbox").press_sequentially("Query 12")
    expect(ids).to_have_text(["120"])


@pytest.mark.slow
def test_the_playground(cell):
    output = cell("playground")
    run = output.get_by_role("button", name="Run", exact=True)
    run.click()
    expect(output).to_contain_text("the query is empty")
    output.get_by_role("textbox").fill("the bar")
    output.get_by_role("combobox").select_option(index=1)
    run.click()
    expect(output).to_contain_text("no <b>such.mp4: no such file")
    output.get_by_role("combobox").select_option(index=0)
    output.get_by_role("textbox").press("Enter")
    expect(inside(output).locator("header")).to_contain_text("on keyframe 3")
    expect(output.get_by_alt_text("frame 3")).to_be_visible()
    output.get_by_role("slider").press("ArrowRight")
    expect(output.get_by_alt_text("frame 4")).to_be_visible()
    output.get_by_role("button", name="Track from here").click()
    mine = inside(output).locator(".viewer").nth(1)
    expect(mine.get_by_role("tabpanel")).to_contain_text(
        "on frame 4. That frame was chosen by hand"
    )
    assert frame_shown(mine) == 4
    picture = output.get_by_alt_text("frame 4")
    picture.click(position={"x": 100, "y": 75})  # it is shown 400 pixels wide
    expect(mine.get_by_role("tabpanel")).to_contain_text("On it (●): 32, 24")
    expect(output.locator("[aria-busy=false] img")).to_be_visible()
    picture.drag_to(
        picture, source_position={"x": 300, "y": 225}, target_position={"x": 200, "y": 150}
    )
    expect(mine.get_by_role("tabpanel")).to_contain_text("Box: 64, 48, 96, 72")
    output.get_by_role("button", name="Undo").click()
    expect(mine.locator("header")).to_contain_text("after 1 correction,")
    picture.click(position={"x": 200, "y": 150}, modifiers=["Shift"])
    expect(mine.get_by_role("tabpanel")).to_contain_text("Off it (✕): 64, 48")
    output.get_by_role("textbox").fill("another")
    output.get_by_role("button", name="Track from here").click()
    expect(output).to_contain_text("press Run first")


@pytest.mark.slow
def test_the_reward_explorer(cell):
    output = cell("reward")
    status, first = (
        output.get_by_role("status"),
        output.get_by_role("button", name="Predicted box 1"),
    )
    expect(status).to_contain_text("reward 1.000In the order written it would be 0.000")
    first.scroll_into_view_if_needed()
    box, mouse = first.locator(".box").bounding_box(), output.page.mouse
    scale = output.locator("image").bounding_box()["width"] / 128
    mouse.move(x := box["x"] + 20, y := box["y"] + 20)
    mouse.down()
    mouse.move(x - 10 * scale, y, steps=4)
    mouse.up()
    expect(status).to_contain_text("reward 0.933")  # IoU 0.6: (1 + 2.6 / 3) / 2
    for _ in range(4):
        output.page.keyboard.press("ArrowLeft")
    expect(status).to_contain_text(
        "reward 0.742"
    )  # 15.12 px off, so IoU 0.451: (1 + 1.451 / 3) / 2
    output.get_by_role("button", name="Add a box").click()
    expect(status).to_contain_text("reward 0.495")
    assert output.locator("line").count() == output.locator(".matched").count() == 2


@pytest.mark.slow
def test_a_busy_kernel_leaves_no_old_reward_on_show(cell):
    output, kernel = cell("reward"), "jupyterapp.shell.currentWidget.sessionContext.session.kernel"
    output.page.evaluate(f"void {kernel}.requestExecute({{code: 'import time; time.sleep(600)'}})")
    output.get_by_role("button", name="Reverse the order").click()
    expect(output.get_by_role("status")).to_contain_text("Waiting for the kernel")
    output.page.evaluate(f"{kernel}.interrupt()")
    expect(output.get_by_role("status")).to_contain_text("Hungarian reward")


@pytest.mark.slow
def test_the_views_outlive_the_kernel_and_a_reload(cell):
    page = cell("trace").page
    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    page.reload()
    expect(cell("reward").get_by_role("status")).to_contain_text("Hungarian reward")
    inside(cell("pair")).get_by_role("tab", name="Round 1").first.click()
    expect(inside(cell("pair")).get_by_role("tabpanel").first).to_contain_text("it is hidden")
    assert "Error displaying widget" not in page.locator(".jp-Notebook").inner_text()


def test_the_playground_shows_and_corrects_only_the_chosen_video(tmp_path, monkeypatch):
    use_box_tracker(monkeypatch)
    clips = {"a": clip(tmp_path / "a"), "b": clip(tmp_path / "b", range(5, 10))}
    suggestions = {"a": ["the cup"], "b": ["the left cup", "a giraffe"]}
    playground = widgets.Playground(clips, suggestions=suggestions, policy=Believer())
    before = playground._picker.picture
    assert before.startswith("data:image") and playground._second.disabled
    playground._suggested.children[0].click()
    playground.run()
    playground._second.click()
    taken = playground.result
    assert taken.trace.query == "the cup" and taken.trace.taken_runner_up

    playground._video.value = "b"
    playground._correct(0, "box", [0.1, 0.1, 0.5, 0.5])
    assert playground.result is None and not playground._viewer.page
    assert playground._frame.max == 4 and playground._picker.picture not in ("", before)
    assert [button.description for button in playground._suggested.children] == suggestions["b"]
    playground._video.value = "a"
    assert playground.result is taken


def test_every_view_has_a_still(tmp_path):
    found = traces.result(tmp_path / "frames", query=f"{MARKUP} 猫 \udce9")
    failed = traces.result(tmp_path / "frames", ["?"] * 3)
    views = [
        widgets.Viewer(found, failed),
        widgets.GroupViewer(traces.group()),
        widgets.RunBrowser(traces.evaluation(tmp_path / "run", 20)),
        widgets.Playground(tmp_path / "frames", MARKUP),
        widgets.RewardExplorer(numbered(0), found.trace.grounding.targets),
    ]
    stills = [view._repr_mimebundle_()["image/png"] for view in (*views, found.trace)]
    assert all(np.asarray(Image.open(io.BytesIO(still))).std() > 5 for still in stills)


def test_a_fresh_trace_shows_its_masks_and_is_still_a_plain_value(video, tiny_sam2):
    trace = rcot.segment(video, "it", policy=scripted(SCAN, ACCEPT, BOX), tracker=tiny_sam2).trace
    assert "masks are missing" not in trace._repr_html_()
    copy = pickle.loads(pickle.dumps(trace))
    assert copy == trace and "masks are missing" in copy._repr_html_()


def test_the_browser_survives_a_broken_trace(tmp_path):
    folder = traces.evaluation(tmp_path, 3)
    (folder / "traces/clip-0/1.json").write_text("{")
    (folder / "expressions.csv").unlink()
    browser = widgets.RunBrowser(folder)
    assert [row["outcome"] for row in browser._table.rows] == ["absent", "unreadable", "found"]
    browser._table.selected = 1
    assert "1.json: not valid JSON" in browser._note.value
    with pytest.raises(rcot.InputError, match="did not write it"):
        widgets.RunBrowser(folder / "frames")
