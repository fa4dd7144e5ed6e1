"""The HTML report, in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from projects import LONG

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # The browser itself looks up its maker's hosts as it starts, whatever the page is.
        no_network = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=no_network)


@pytest.fixture
def show(browser, project):
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))

    def opened(options=""):
        project(f"asrsnap diff --output report.html {options}")
        page.goto((project.root / "report.html").as_uri())
        return page

    yield opened
    page.close()
    assert not faults


def test_reading_filtering_and_listening_by_keyboard(project, show):
    project.listening(["take 15 mg", LONG, "yes", "go"]).accept()
    project.hears(["take 50 mg now", LONG.replace("every", "each"), "yes", "</script><img src=x onerror=alert(1)>"])
    project("asrsnap run")
    page = show()
    expect(page.locator("h1")).to_have_text("Meaningful drift")
    expect(page.locator(".clip h3")).to_have_text(["c4", "c1", "c2"])
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator(".clip").nth(1).locator("ins")).to_have_text(["50", "now"])
    for key in "jjp":
        page.keyboard.press(key)
    page.wait_for_function("() => audio.currentTime > 0 && playing.closest('.clip').textContent.startsWith('c1')")
    page.keyboard.press("/")
    page.keyboard.type("SAILOR")
    expect(page.locator(".clip h3")).to_have_text(["c2"])
    page.get_by_role("button", name="1 same").click()
    expect(page.locator(".clip h3")).to_have_text(["c3"])
    page.select_option("#kind", "everything")
    page.select_option("#sort", "id")
    expect(page.locator(".clip h3")).to_have_text(["c1", "c2", "c3", "c4"])
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 24)")
    expect(show("--audio-mb 0.004").locator(".clip:has(.player) h3")).to_have_text(["c4"])
    expect(show("--no-audio").locator(".player")).to_have_count(0)


def test_ten_thousand_clips_are_built_a_page_at_a_time_with_a_noise_chart(project, show):
    ids = [f"c{n}" for n in range(10_000)]
    project.from_files(dict.fromkeys(ids, "send fifty boxes")).say(dict.fromkeys(ids, "send fifteen boxes"))
    project.clips(
        [
            {"id": c, "text": "send fifty boxes", "language": "en", "condition": f"white-snr{n % 3}0"}
            for n, c in enumerate(ids)
        ]
    )
    project("asrsnap run")
    page = show()
    expect(page.locator("#count")).to_have_text("Showing 40 of 10,000.")
    expect(page.locator(".line-chart circle")).to_have_count(6)
    page.click("#more")
    expect(page.locator(".clip")).to_have_count(80)
    page.fill("#search", "c9999")
    expect(page.locator(".clip h3")).to_have_text(["c9999"])
