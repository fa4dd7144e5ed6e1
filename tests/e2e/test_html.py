"""The HTML report, in headless Chromium. The tests share one tab, and each report is written once."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from asrsnap.commands.history import Commit, Moment, Series, Topic, as_html
from judging import made_up_words
from projects import LONG, QuickProject, write_tone

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
PATIENCE = 120_000  # milliseconds, for a loaded machine
expect.set_options(timeout=PATIENCE)

DESKTOP = {"width": 1280, "height": 720}
PHONE = {"width": 375, "height": 667}
LIGHT, DARK, AMBER, BLUE = "rgb(245, 246, 248)", "rgb(16, 19, 24)", "rgb(143, 93, 0)", "rgb(53, 88, 212)"
MARKUP = "</script><img src=x onerror=alert(1)>"
WARD = [f"ward/{n}" for n in range(9)]
REFERENCES = {
    "dose": "take 15 mg",
    "story": LONG,
    "yes": "yes, we didn't like the Café",
    "go": "go",
    "gain": "call me back soon",
    "greeting": "Good morning, Ann.",
    "mother": "我媽媽說這個東西很貴",
    "talk": "<v Ann>how are you <v Bob>fine thanks",
    **{clip: f"{LONG} to bay {clip[-1]}" for clip in WARD},
}


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright:
        # The browser itself looks up its maker's hosts as it starts, whatever the page is.
        no_network = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=no_network)
        page = browser.new_page(offline=True, permissions=["clipboard-read", "clipboard-write"])
        page.set_default_timeout(PATIENCE)
        page.faults = []
        page.on("pageerror", lambda error: page.faults.append(error))
        page.on("console", lambda message: page.faults.append(message.text))
        page.on("request", lambda one: one.url.startswith(("file:", "data:")) or page.faults.append(one.url))
        yield page


@pytest.fixture
def show(tab):
    """Opens a report. The page may log nothing and ask for nothing."""

    def opened(path, address="", size=DESKTOP):
        tab.goto("about:blank")
        tab.set_viewport_size(size)
        tab.goto(path.as_uri() + address)
        return tab

    tab.faults.clear()
    yield opened
    assert not tab.faults


def new_project(tmp_path_factory):
    project = QuickProject(tmp_path_factory.mktemp("project"))
    (project.root / "corpus").mkdir()
    return project


def report_of(project, options="", name="report"):
    project(f"asrsnap diff {options} --output {name}.html")
    return project.root / f"{name}.html"


def timed(text):
    return {"text": text, "words": [{"word": w, "start": at, "end": at + 0.3} for at, w in enumerate(text.split())]}


def spoken(*turns):
    return {"segments": [{"speaker": who, "text": text, "start": 0, "end": 1} for who, text in turns]}


@pytest.fixture(scope="module")
def two_models(tmp_path_factory):
    """`steady` has not changed. `worse`, the second in params.yaml, has, and gives word times for one clip."""
    project = new_project(tmp_path_factory)
    rows = {clip: {"id": clip, "text": text, "language": "en", "place": "desk"} for clip, text in REFERENCES.items()}
    for clip in WARD:
        rows[clip]["place"] = "ward"
    for number, (clip, seconds) in enumerate([("dose", 4), ("go", 0.3)], start=1):
        rows[clip]["audio"] = write_tone(project.root / f"corpus/{clip}.wav", number, seconds=seconds).name
    rows["gain"]["keywords"], rows["mother"]["language"] = "soon", "zh"
    project.clips(rows.values())
    timing = {"options": {"timestamps": True}}
    project.params(
        {
            "steady": {"engine": "file", "source": "steady.jsonl"},
            "worse": {"engine": "file", "source": "worse.jsonl", **timing},
        }
    )
    right = REFERENCES | {"talk": spoken(("S1", "how are you"), ("S2", "fine thanks"))}
    project.say(right, "steady")
    project.say(right | {"dose": timed("take 15 mg"), "gain": "call me back moon"}, "worse")
    project.accept()
    changes = {clip: REFERENCES[clip].replace("rope", "robe") for clip in WARD}
    changes |= {"dose": timed("take 50 mg now"), "story": LONG.replace("every", "each"), "go": MARKUP}
    changes |= {"greeting": "good morning, Ann", "mother": "我妈妈说这个东西很好"}
    return project.runs(right | changes, "worse")


@pytest.fixture(scope="module")
def red(two_models):
    return report_of(two_models)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    project = new_project(tmp_path_factory)
    ids = [f"c{n}" for n in range(200)]
    project.from_files(dict.fromkeys(ids, "send fifty boxes"))
    project.clips(
        [
            {"id": clip, "text": "send fifty boxes", "language": "en", "condition": f"white-snr{n % 3}0"}
            for n, clip in enumerate(ids)
        ]
    )
    return report_of(project.runs(dict.fromkeys(ids, "send fifteen boxes")))


def titles(page):
    return page.locator(".clip h3")


def card(page, key):
    return page.locator(f"[data-key='{key}']")


def expect_focus(page, key):
    expect(page.locator(":focus")).to_have_attribute("data-key", key)


def top_of(locator):
    return locator.bounding_box()["y"]


def sticking_out(page):
    page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
    beyond = "(one) => one.getBoundingClientRect().right > innerWidth"
    return page.evaluate(f"[...document.querySelectorAll('main *')].filter({beyond}).map((one) => one.className)")


def test_the_first_screen_has_the_verdict_the_worse_model_and_the_command(show, red):
    page = show(red)
    expect(page.locator("h1")).to_have_text("The gate fails")
    expect(page.locator(".verdict .reason b")).to_have_text(["worse", "steady"])
    page.locator(".verdict .copy").click()
    expect(page.locator(".verdict .copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "pytest --snapshot-update"
    assert page.evaluate("scrollY") == 0


def test_cards_mark_what_changed_in_words_formatting_and_script(show, red):
    page = show(red)
    assert sorted(titles(page).all_inner_texts()[:2]) == ["dose", "go"]
    expect(page.locator("img")).to_have_count(0)
    expect(card(page, "worse/dose").locator(".texts ins")).to_have_text(["50", "now"])
    expect(card(page, "worse/gain").locator(".chip")).to_have_text("fails: improved")
    expect(card(page, "worse/gain")).to_have_css("border-left-color", AMBER)
    expect(card(page, "worse/greeting").locator("del")).to_have_text(["Good", "."])
    expect(card(page, "worse/mother").locator("del")).to_have_text(["媽媽說這個東", "貴"])
    expect(page.locator("#legend .edge")).to_have_text(["drift", "a gain, or a change to the suite"])


def test_each_turn_has_its_speaker_and_words_that_moved_are_quoted(show, quick):
    quick.clips([{"id": "talk", "text": "<v Ann>how are you <v Bob>fine thanks and how is the family"}])
    quick.say({"talk": spoken(("S1", "how are you"), ("S2", "fine thanks and how is the family"))}).accept()
    page = show(
        report_of(quick.runs({"talk": spoken(("S1", "how are you fine thanks and how"), ("S2", "is the family"))}))
    )
    expect(page.locator(".speaker")).to_have_text(["Ann", "Bob", "S1", "S2", "S1", "S2"])
    expect(page.locator(".quote q")).to_have_text("fine thanks and how")


def test_clips_that_got_better_are_counted_apart(show, red):
    page = show(red)
    page.locator(".figures div", has_text="got better").get_by_role("link").click()
    expect(titles(page)).to_have_text(["gain"])


def test_a_slice_that_got_much_worse_is_not_said_just_to_pass(show, red):
    worst = show(red).locator(".slices").first.locator("tr", has_text="place=desk")
    expect(worst.locator(".outcome")).to_contain_text("worse")


def test_a_table_sorts_both_ways_under_its_pinned_row(show, red):
    slices = show(red).locator(".slices").first
    slices.get_by_role("button", name="Clips").click()
    expect(slices.locator("tbody th")).to_have_text(["all clips", "language=en", "place=ward", "place=desk"])
    slices.get_by_role("button", name="Clips").click()
    expect(slices.locator("tbody th")).to_have_text(["all clips", "place=desk", "place=ward", "language=en"])


def test_the_theme_follows_the_system_until_it_is_chosen_and_is_then_remembered(show, red):
    page = show(red)
    expect(page.locator("body")).to_have_css("background-color", LIGHT)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", DARK)
    page.click("#theme")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", LIGHT)


def test_back_reload_and_links_agree_with_the_controls(show, red):
    page = show(red)
    page.locator(".findings li", has_text="becomes").get_by_role("link").click()
    expect(titles(page)).to_have_text(WARD)
    expect(page.locator(".quote ins")).to_have_text(["robe"] * len(WARD))
    titles(page).last.scroll_into_view_if_needed()
    page.select_option("#slice", "place=desk")
    expect(page.locator("#count")).to_have_text("No clip matches.")
    assert abs(top_of(page.locator("#clips"))) < 1
    page.click("#active .group")
    page.select_option("#sort", "id")
    page.reload()
    expect(titles(page)).to_have_text(["dose", "gain", "go", "greeting", "mother", "story"])
    expect(page.locator("#slice")).to_have_value("place=desk")
    for _ in range(3):
        page.go_back()
    expect(page.locator("#slice")).to_have_value("")
    expect(titles(page)).to_have_text(WARD)

    page.get_by_role("link", name="1 formatting only").click()
    page.keyboard.press("j")
    expect(page).to_have_url(re.compile(r"#model=worse&show=formatting\+only&clip=worse/greeting$"))


@pytest.mark.parametrize("key", ["clip", "slice", "model", "show", "group"])
def test_a_link_to_what_is_gone_says_so(show, red, key):
    expect(show(red, f"#{key}=gone").locator("#missing")).to_contain_text(re.compile("This report has no .* “gone”"))


def test_a_link_to_a_clip_wins_over_its_filters(show, red):
    expect_focus(show(red, "#show=failing&clip=steady/story"), "steady/story")


def test_search_finds_whole_words_that_were_said_and_marks_them(show, red):
    page = show(red, "#model=steady")
    for query, clips, marks in [
        ("me", ["gain"], ["me"]),
        ("CAFE not", ["yes"], ["didn't", "Café"]),
        ("妈妈", ["mother"], ["媽", "媽"]),
        ("morn", ["greeting"], ["morning"]),  # while it is being typed
        ("steady/ward/3", ["ward/3"], []),
        ("steady / dose:", ["dose"], []),
        ("ward", WARD, []),
        ("ope", [], []),
        ("changed", [], []),
        ("Bob", [], []),
        ("?", [], []),
    ]:
        page.fill("#search", query)
        assert titles(page).all_inner_texts() == clips, query
        assert page.locator(".clip:first-child dd:first-of-type mark").all_inner_texts() == marks, query


def test_search_says_what_a_filter_hides(show, red):
    page = show(red, "#q=cafe")
    page.select_option("#show", "failing")
    expect(page.locator("#hidden")).to_contain_text("The filters hide 2 more clips")
    page.get_by_role("button", name="Show them").click()
    expect(titles(page)).to_have_text(["yes", "yes"])
    page.go_back()
    expect(page.locator("#search")).to_have_value("cafe")
    expect(titles(page)).to_have_count(0)


def test_enter_goes_to_the_first_match_and_escape_ends_the_search(show, red):
    page = show(red)
    page.keyboard.type("/robe\n")
    expect_focus(page, "worse/ward/0")
    expect(page.locator(":focus mark")).to_have_text(["robe"])
    page.keyboard.press("/")
    page.keyboard.press("Escape")
    expect(page.locator("#search")).to_have_value("")
    expect_focus(page, "worse/ward/0")


def test_listening_to_a_clip_to_its_changes_or_to_one_cause(show, red):
    page = show(red, "#clip=worse/dose")
    expect(page.locator(".keys")).to_contain_text("p plays")
    expect(page.locator(".clip:focus .player rect")).to_have_count(2)
    page.evaluate("window.jumps = []; audio.addEventListener('seeking', () => jumps.push(audio.currentTime))")
    page.keyboard.press("c")
    page.wait_for_function("() => audio.paused && audio.currentTime >= 3.6")
    assert page.evaluate("jumps") == pytest.approx([0.7, 2.7], abs=0.6)  # an event may come late
    page.keyboard.press("p")
    page.wait_for_function("() => jumps.length === 3 && jumps[2] < 0.6 && playing.box.closest('.clip:focus')")
    page.locator(".clip:focus .play-span").first.click()
    page.wait_for_function("() => jumps.length === 4 && audio.paused && audio.currentTime >= 1.6")


def test_audio_keeps_to_its_budget(show, two_models):
    small = show(report_of(two_models, "--audio-mb 0.004", name="small"))
    expect(small.locator(".clip:has(.player) h3")).to_have_text(["go"])
    silent = show(report_of(two_models, "--no-audio", name="silent"))
    expect(silent.locator(".player")).to_have_count(0)
    expect(silent.locator(".keys")).not_to_contain_text("plays")


def test_nothing_sticks_out_at_any_width(show, red):
    page = show(red)
    for width in (320, 701, 861, 890, 915, 1101):
        page.set_viewport_size({"width": width, "height": 700})
        assert sticking_out(page) == [], width


def test_on_a_phone_the_bar_stays_and_shows_the_filters_in_use(show, red):
    page = show(red, size=PHONE)
    expect(page.locator(".verdict .copy")).to_be_in_viewport()
    page.keyboard.type("jjjjk")
    bar = page.locator("#controls").bounding_box()
    assert bar["y"] == 0
    assert bar["height"] < PHONE["height"] / 10
    assert top_of(page.locator(".clip:focus")) >= bar["height"]
    button = page.locator("#filters").bounding_box()
    page.click("#filters")
    assert top_of(page.locator("#controls")) == 0
    assert page.locator("#filters").bounding_box() == button
    page.select_option("#slice", "place=ward")
    page.click("#filters")
    expect(page.locator("#active button:visible")).to_have_text(["place=ward"])
    page.click("#active button")
    expect(page.locator("#slice")).to_have_value("")


def test_between_two_models_each_slice_says_which_is_better_and_nothing_is_red(show, two_models):
    page = show(report_of(two_models, "worse steady", name="contest"))
    outcome = page.locator(".slices tr", has_text="place=").locator(".outcome")
    expect(outcome).to_have_text(["steady is better, and not by chance", "steady leads, but it could be chance"])
    expect(page.locator(".bad, .news")).to_have_count(0)
    expect(page.locator(".clip .chip").first).to_have_text("steady is better")
    expect(page.locator("h1")).to_have_css("color", BLUE)


def test_a_large_suite_is_built_a_page_at_a_time_with_a_noise_chart(show, large):
    page = show(large)
    expect(page.locator("#count")).to_have_text("Showing 40 of 200.")
    expect(page.locator(".line-chart circle")).to_have_count(6)
    page = show(large, "#clip=main/c190")
    expect(page.locator(".clip:focus")).to_be_in_viewport()
    page.click("#earlier")
    expect(page.locator(".clip")).to_have_count(80)


def test_the_keyboard_and_a_reload_keep_the_place(show, large):
    page = show(large, "#sort=id")
    page.locator("#to-clips").press("Enter")
    page.keyboard.press("j")
    expect_focus(page, "main/c1")
    page.locator("#more").press("Enter")
    page.keyboard.press("j")
    expect_focus(page, "main/c41")
    card(page, "main/c70").scroll_into_view_if_needed()
    page.reload()
    expect(card(page, "main/c70")).to_be_in_viewport()
    expect(page.locator(".clip")).to_have_count(80)


def test_a_long_clip_leads_with_the_words_that_failed_it(show, quick):
    words = made_up_words(count=4000)
    changed = [word + "y" if at % 100 == 50 else word for at, word in enumerate(words)]
    quick.from_files({"call": f"{' '.join(words)} two million in all"})
    page = show(report_of(quick.runs({"call": f"{' '.join(changed)} two billion in all"})), "#clip=main/call")
    expect(page.locator(".clip ins")).to_have_text(["billion"])
    expect(page.locator(".reasons")).to_contain_text("40 more changes")
    page.fill("#search", words[3000])
    expect(page.locator(".clip mark")).to_be_in_viewport()


def test_what_the_scatter_let_through_comes_first_with_the_reason(show, quick):
    words = made_up_words(count=40)
    texts = {f"c{n}": f"{LONG} {word} {LONG} at 15" for n, word in enumerate(words)}
    changes = {f"c{n}": texts[f"c{n}"].replace(words[n], "other" + words[n]) for n in range(7)}
    page = show(report_of(quick.from_files(texts).runs(texts | changes | {"c9": texts["c9"].replace("15", "50")})))
    expect(page.locator("h1")).to_have_text("The gate passes")
    first = page.locator(".clip").first
    expect(first.locator(".chip")).to_have_text("let through")
    expect(first.locator(".reason ins")).to_have_text("50")
    expect(first).to_contain_text("scattered")


def test_on_a_green_page_a_confusion_leads_to_its_word_and_its_audio(show, quick):
    quick.listening(["the porter met the porter", "thank you"]).hears(["the porter met the potter", "thank you"])
    page = show(report_of(quick.accept()))
    page.locator(".mistakes tr", has_text="potter").get_by_role("link").click()
    expect(page.locator(".clip .quote")).to_have_text("the porter met the porter potter")
    expect(page.locator(".clip ins")).to_have_text("potter")
    expect(page.locator(".clip .play")).to_be_visible()


def test_a_live_model_shows_its_delay_and_when_each_word_came(show, quick):
    listener = (
        "def listen(chunks, late, **hints):\n    for n, _ in enumerate(chunks):\n        yield {!r} * (n >= late)\n"
    )
    quick.listening(["send it"]).write("listener.py", listener.format(f"send {MARKUP}"))
    write_tone(quick.root / "corpus/c1.wav", seconds=2)
    entry = {"engine": "python", "source": "listener:listen"}
    quick.params({"main": entry | {"options": {"live": True, "arguments": {"late": 4}}}})
    quick.accept().params({"main": entry | {"options": {"live": True, "arguments": {"late": 19}}}})
    quick("asrsnap run")
    page = show(report_of(quick), size=PHONE)
    expect(page.locator(".figures div", has_text="first word")).to_contain_text("0.50 s → 2.00 s")
    expect(page.locator(".clip .count")).to_contain_text("delay 0.75 s, was -0.75 s")
    row = page.locator(".timeline .row", has_text="send")
    expect(row.locator(".note")).to_have_text("+1.50 s")
    assert [mark.evaluate("mark => mark.style.left") for mark in row.locator(".mark").all()] == ["25%", "100%"]
    assert sticking_out(page) == []


def test_history_sorts_by_the_change_and_back_into_the_order_of_the_commits(show, tmp_path):
    rates = {"first": 0.1, "gain": 0.05, "loss": 0.2}
    moments = [Moment(Commit("a1" * 20, "2026-03-01", subject), rate, "") for subject, rate in rates.items()]
    (tmp_path / "history.html").write_text(as_html([Series("main", Topic.ERROR_RATE, "error rate", moments)]), "utf-8")
    page = show(tmp_path / "history.html")
    page.get_by_role("button", name="Change").click()
    expect(page.locator("td[data-label=change]")).to_have_text(["+15.0 points", "-5.0 points", ""])
    page.get_by_role("button", name="Date").click()
    expect(page.locator("tbody th")).to_have_text(list(rates))
