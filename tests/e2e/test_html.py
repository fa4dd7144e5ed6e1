"""The HTML report, in headless Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from projects import LONG, write_tone

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
PATIENCE = 120_000  # milliseconds, for a loaded machine
expect.set_options(timeout=PATIENCE)

PHONE = {"width": 375, "height": 667}
MARKUP = "</script><img src=x onerror=alert(1)>"
REFERENCES = {
    "dose": "take 15 mg",
    "story": LONG,
    "yes": "yes, we didn't like the Café",
    "go": "go",
    "gain": "call me back soon",
    **{f"ward/{n}": f"{LONG} to bay {n}" for n in range(8)},
}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # The browser itself looks up its maker's hosts as it starts, whatever the page is.
        no_network = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=no_network)


@pytest.fixture
def show(browser, quick):
    """Writes the project's report and opens it. The page may log nothing and ask for nothing."""
    page = browser.new_page(offline=True, permissions=["clipboard-read", "clipboard-write"])
    page.set_default_timeout(PATIENCE)
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))

    def opened(options=""):
        quick(f"asrsnap diff --output report.html {options}")
        page.goto("about:blank")
        page.goto((quick.root / "report.html").as_uri())
        return page

    yield opened
    page.close()
    assert not faults


@pytest.fixture
def two_models(quick):
    """`steady` has not changed. `worse`, the second in params.yaml, has, and gives word times for one clip."""

    def timed(text):
        return {"text": text, "words": [{"word": w, "start": at, "end": at + 0.3} for at, w in enumerate(text.split())]}

    quick.from_files(REFERENCES, models=["steady", "worse"])
    quick.params(quick.models | {"worse": quick.models["worse"] | {"options": {"timestamps": True}}})
    for number, clip in enumerate(["dose", "go"], 1):
        write_tone(quick.root / f"corpus/{clip}.wav", number, seconds=4 if clip == "dose" else 0.3)
    audio = {"dose": "dose.wav", "go": "go.wav"}
    rows = [{"id": c, "audio": audio.get(c), "text": text, "language": "en"} for c, text in REFERENCES.items()]
    for row in rows:
        row["place"] = "ward" if "/" in row["id"] else "desk"
        row["keywords"] = "soon" if row["id"] == "gain" else ""
    quick.clips(rows)
    quick.say(REFERENCES | {"dose": timed("take 15 mg"), "gain": "call me back moon"}, "worse")
    quick("asrsnap run")
    quick("asrsnap accept --refresh")
    changes = {clip: text.replace("rope", "robe") for clip, text in REFERENCES.items() if "/" in clip}
    changes |= {"dose": timed("take 50 mg now"), "story": LONG.replace("every", "each"), "go": MARKUP}
    quick.say(REFERENCES | changes, "worse")
    quick("asrsnap run")


def titles(page):
    return page.locator(".clip h3")


def top_of(locator):
    return locator.bounding_box()["y"]


@pytest.mark.usefixtures("two_models")
def test_the_first_screen_has_the_verdict_the_worse_model_and_the_command(show):
    page = show()
    expect(page.locator("h1")).to_have_text("The gate fails")
    expect(page.locator(".verdict .reason b")).to_have_text(["worse", "steady"])
    page.locator(".verdict .copy").click()
    expect(page.locator(".verdict .copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "pytest --snapshot-update"
    assert page.evaluate("scrollY") == 0

    assert sorted(titles(page).all_inner_texts()[:2]) == ["dose", "go"]
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator("[data-key='worse/dose'] ins")).to_have_text(["50", "now"])
    expect(page.locator("[data-key='worse/gain'] .chip")).to_have_text("fails: improved")
    expect(page.locator("[data-key='worse/gain']")).to_have_css("border-left-color", "rgb(143, 93, 0)")

    slices = page.locator(".slices").first
    slices.get_by_role("button", name="Clips").click()
    expect(slices.locator("tbody th")).to_have_text(["all clips", "place=ward", "place=desk"])
    slices.get_by_role("button", name="Clips").click()
    expect(slices.locator("tbody th")).to_have_text(["all clips", "place=desk", "place=ward"])

    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 24)")
    page.click("#theme")
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


@pytest.mark.usefixtures("two_models")
def test_back_reload_and_links_agree_with_the_controls(show):
    page = show()
    page.locator(".findings li", has_text="becomes").get_by_role("link").click()
    expect(titles(page)).to_have_text([f"ward/{n}" for n in range(8)])
    titles(page).last.scroll_into_view_if_needed()
    page.select_option("#slice", "place=desk")
    expect(page.locator("#count")).to_have_text("No clip matches.")
    assert abs(top_of(page.locator("#clips"))) < 1
    page.get_by_role("button", name="Clear").click()
    page.select_option("#sort", "id")
    page.reload()
    expect(titles(page)).to_have_text(["dose", "gain", "go", "story"])
    expect(page.locator("#slice")).to_have_value("place=desk")
    for _ in range(3):
        page.go_back()
    expect(page.locator("#slice")).to_have_value("")
    expect(titles(page)).to_have_count(8)

    page.get_by_role("link", name="1 same").click()
    expect(titles(page)).to_have_text(["yes"])
    page.keyboard.press("j")
    expect(page).to_have_url(re.compile("#model=worse&show=same&clip=worse/yes$"))
    page.goto(page.url.partition("#")[0] + "#show=failing&slice=gone&clip=steady/story")
    expect(page.locator(":focus")).to_have_attribute("data-key", "steady/story")

    page.goto(page.url.partition("#")[0] + "#model=steady")
    page.get_by_text("What it gets wrong").click()
    page.locator(".mistakes tr", has_text="each").get_by_role("link").click()
    expect(titles(page)).to_have_text(["story"])


@pytest.mark.usefixtures("two_models")
def test_search_finds_normalized_text_and_what_a_filter_hides(show):
    page = show()
    page.keyboard.press("/")
    page.keyboard.type("CAFE not")
    expect(titles(page)).to_have_text(["yes", "yes"])
    page.select_option("#show", "failing")
    expect(page.locator("#hidden")).to_contain_text("The filters hide 2 more clips")
    page.get_by_role("button", name="Show them").click()
    expect(titles(page)).to_have_text(["yes", "yes"])
    page.go_back()
    expect(page.locator("#search")).to_have_value("CAFE not")
    expect(titles(page)).to_have_count(0)


@pytest.mark.usefixtures("two_models")
def test_listening_to_a_clip_or_to_just_its_changes(show):
    page = show()
    titles(page).get_by_text("dose").click()
    expect(page.locator(".clip:focus .player rect")).to_have_count(2)
    page.evaluate("window.jumps = []; audio.addEventListener('seeking', () => jumps.push(audio.currentTime))")
    page.keyboard.press("c")
    page.wait_for_function("() => audio.paused && audio.currentTime >= 3.6")
    assert page.evaluate("jumps") == pytest.approx([0.7, 2.7], abs=0.6)  # an event may come late
    page.keyboard.press("p")
    page.wait_for_function("() => jumps.length === 3 && jumps[2] < 0.6 && playing.box.closest('.clip:focus')")
    expect(show("--audio-mb 0.004").locator(".clip:has(.player) h3")).to_have_text(["go"])
    expect(show("--no-audio").locator(".player")).to_have_count(0)


@pytest.mark.usefixtures("two_models")
def test_on_a_phone_nothing_is_cut_off_or_hidden_by_the_bar(show):
    page = show()
    page.set_viewport_size(PHONE)
    expect(page.locator(".verdict .copy")).to_be_in_viewport()
    page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
    too_wide = (
        "[...document.querySelectorAll('main *')].filter((one) => one.getBoundingClientRect().right > innerWidth)"
    )
    assert page.evaluate(f"{too_wide}.map((one) => one.outerHTML.slice(0, 80))") == []
    for key in "jjjjk":
        page.keyboard.press(key)
    bar = page.locator("#controls").bounding_box()
    assert bar["y"] == 0 and bar["height"] < PHONE["height"] / 10
    assert top_of(page.locator(".clip:focus")) >= bar["height"]
    page.click("#filters")
    page.select_option("#show", "failing")
    expect(titles(page)).to_have_count(3)


def test_a_large_suite_is_built_a_page_at_a_time_with_a_noise_chart(quick, show):
    ids = [f"c{n}" for n in range(1000)]
    quick.from_files(dict.fromkeys(ids, "send fifty boxes")).say(dict.fromkeys(ids, "send fifteen boxes"))
    conditions = {clip: f"white-snr{n % 3}0" for n, clip in enumerate(ids)}
    quick.clips([{"id": c, "text": "send fifty boxes", "language": "en", "condition": conditions[c]} for c in ids])
    quick("asrsnap run")
    page = show()
    expect(page.locator("#count")).to_have_text("Showing 40 of 1,000.")
    expect(page.locator(".line-chart circle")).to_have_count(6)
    page.click("#more")
    expect(page.locator(".clip")).to_have_count(80)
    page.fill("#search", "c999")
    expect(titles(page)).to_have_text(["c999"])
    page.goto(page.url.partition("#")[0] + "#clip=main/c900")
    expect(page.locator(".clip:focus")).to_be_in_viewport()
    page.click("#earlier")
    expect(page.locator(".clip")).to_have_count(80)


def test_a_live_clip_shows_when_each_word_came(quick, show):
    listener = (
        "def listen(chunks, late, **hints):\n    for n, _ in enumerate(chunks):\n        yield {!r} * (n >= late)\n"
    )
    quick.listening(["send it"]).write("listener.py", listener.format(f"send {MARKUP}"))
    write_tone(quick.root / "corpus/c1.wav", seconds=2)
    entry = {"engine": "python", "source": "listener:listen"}
    quick.params({"main": entry | {"options": {"live": True, "arguments": {"late": 4}}}})
    quick.accept().params({"main": entry | {"options": {"live": True, "arguments": {"late": 19}}}})
    quick("asrsnap run")
    row = show().locator(".timeline .row", has_text="send")
    expect(row.locator(".note")).to_have_text("+1.50 s")
    assert [mark.evaluate("mark => mark.style.left") for mark in row.locator(".mark").all()] == ["25%", "100%"]
