"""The dashboard, in headless Chromium."""

import re
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anyio
import pytest
from playwright.async_api import async_playwright, expect

from support.http import UI, web_server
from support.sandbox import PYTHON
from support.waiting import eventually, free_port, is_alive

MARKUP = "<img src=x onerror=alert(1)><script>alert(1)</script>"
FIRST_IN_SIGHT = """lines => {
    const top = lines.getBoundingClientRect().top;
    return [...lines.children].find(line => line.getBoundingClientRect().bottom > top + 10).textContent;
}"""

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
async def browser():
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
async def page(browser):
    """No script may fail, no alert open, and nothing be refused by the CSP."""
    problems = []
    async with await browser.new_context() as context:
        page = await context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog))
        page.on("console", lambda said: "Failed to load resource" in said.text or problems.append(said.text))
        yield page
    assert problems == []


@pytest.fixture(scope="module")
async def ui(shared_sandbox):
    async with web_server(shared_sandbox, *UI) as ui:
        yield ui


def row(page, job):
    return page.locator(f'.job[data-id="{job["job_id"]}"]')


async def show(page, ui, job):
    await page.goto(ui.link)
    await row(page, job).locator(".name").click()
    return page.locator(".lines")


async def confirm(page, verb):
    await page.locator("dialog").get_by_role("button", name=verb).click()


@contextmanager
def recorder(port):
    """A stand-in for a dev server. Gives all that it is sent."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(f"{self.requestline}\n{self.headers}")
            self.send_error(404)

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield seen
        finally:
            server.shutdown()


async def test_from_empty_to_all_projects_jobs_and_back(page, sandbox, server):
    async with web_server(sandbox, *UI) as ui:
        await page.goto(ui.link)
        await expect(page.locator(".empty")).to_contain_text("jobkeep install")
        live = await server.start("sleep 300", name="sleeper")
        (other := sandbox.home / "other" / ".git").mkdir(parents=True)
        async with sandbox.serve(cwd=other.parent) as elsewhere:
            failed = await elsewhere.run("exit 7", name="broken")
        await expect(row(page, live)).to_contain_text(re.compile(r"project.*\d+% · [\d.]+ [KM]B"))
        await expect(row(page, live).locator("polyline")).to_have_attribute("points", re.compile(r"\d"))
        await expect(row(page, failed)).to_contain_text(re.compile("other.*failed · exit 7"))

        await page.get_by_label("Project").select_option(label="~/other")
        await expect(page.locator(".job .name")).to_have_text(["broken"])
        await page.get_by_label("Project").select_option("")
        await page.get_by_role("button", name="Active").click()
        await expect(page.locator(".job .name")).to_have_text(["sleeper"])
        await page.get_by_role("button", name="All", exact=True).click()

        await row(page, live).click()
        await page.get_by_role("button", name="Restart").click()
        await confirm(page, "Restart")
        await expect(row(page, live)).to_contain_text("killed")
        (restarted,) = (await server.call("list_jobs", status="running"))["jobs"]
        await expect(page.locator(".facts")).to_contain_text(restarted["job_id"])
        await page.get_by_role("button", name="Kill", exact=True).click()
        await confirm(page, "Kill")
        await expect(page.locator(".title .chip")).to_have_text("killed")
        assert not is_alive(restarted["pid"])

        await page.get_by_role("button", name="Clear", exact=True).click()
        await confirm(page, "Clear")
        await expect(page.locator(".job")).to_have_count(2)
        await page.get_by_role("button", name="Clear ended").click()
        await confirm(page, "Clear")
        await expect(page.locator(".empty")).to_be_visible()


async def test_the_keyboard_is_enough(page, ui, shared):
    older, newer = [await shared.start(f"echo {name}; sleep 300", name=f"keys-{name}") for name in ("old", "new")]
    await page.goto(ui.link)
    await expect(page.locator(".title h2")).to_have_text("keys-new")
    await page.keyboard.type("pkeys-")
    await expect(page.locator(".job")).to_have_count(2)
    await page.keyboard.press("Enter")
    await page.keyboard.press("ArrowDown")
    await expect(page.locator(".lines")).to_have_text("old")
    await expect(row(page, older).locator(".name")).to_be_focused()
    for key in ("k", "x", "Escape", "j", "x", "Enter"):
        await page.keyboard.press(key)
    await expect(row(page, older)).to_contain_text("killed")
    await expect(row(page, older).locator(".name")).to_be_focused()
    assert is_alive(newer["pid"])


async def test_job_text_is_only_text(page, ui, shared, shared_sandbox):
    shared_sandbox.write(f"{MARKUP.replace('/', '')}/out", f"{MARKUP}.ts(1,2): error TS2322: {MARKUP}\n")
    job = await shared.run(f"cat out # {MARKUP}", name=MARKUP, cwd=MARKUP.replace("/", ""))
    await show(page, ui, job)
    for part in (".title h2", ".facts .command", ".report pre", ".lines", ".job.selected"):
        await expect(page.locator(part)).to_contain_text(MARKUP)
    await page.get_by_label("Search the log").fill("<script>alert(")
    await expect(page.locator("mark")).to_have_text("<script>alert(")
    await page.get_by_role("button", name="Clear", exact=True).click()
    await expect(page.locator("dialog h2")).to_contain_text(MARKUP)
    await expect(page.locator("body img, body script")).to_have_count(0)


async def test_a_jobs_server_is_a_click_away_and_learns_nothing(page, ui, shared, shared_sandbox):
    port = free_port()
    shared_sandbox.write(
        "app.py",
        "from http.server import *\n"
        "class Handler(BaseHTTPRequestHandler):\n"
        "    def do_GET(self): print(self.requestline, self.headers, 'served'); self.send_error(404)\n"
        f"print('javascript://127.0.0.1:{port}/%0aalert(1) http://127.0.0.1:{port}/shop\"><b>')\n"
        f"ThreadingHTTPServer(('127.0.0.1', {port}), Handler).serve_forever()\n",
    )
    job = await shared.start(f"{PYTHON} app.py", until=f"port:{port}")
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    await show(page, ui, job)
    await expect(row(page, job).get_by_role("link")).to_have_attribute("href", f"http://127.0.0.1:{port}/shop")
    async with page.context.expect_page() as opened:
        await page.keyboard.press("o")
    await expect(page.locator(".lines")).to_contain_text("served")
    sent = await shared.whole_output(job["job_id"])
    assert "GET /shop" in sent
    assert not re.search(f"{re.escape(ui.token)}|Cookie|Referer: {ui.url}", sent)
    assert await (await opened.value).evaluate("[opener, sessionStorage.length]") == [None, 0]
    assert await page.context.cookies() == []
    assert all(url.startswith(f"{ui.url}/") and ui.token not in url for url in requested)
    assert ui.token not in page.url
    await page.reload()
    await expect(page.locator(".facts")).to_contain_text(job["job_id"])


async def test_without_the_token_it_asks_for_it(page, ui):
    await page.goto(f"{ui.url}/#token=wrong")
    await expect(page.get_by_role("alert")).to_contain_text("not this server's")
    await page.get_by_label("Token").fill(ui.token)
    await page.keyboard.press("Enter")
    await expect(page.locator(".bar")).to_be_visible()


async def test_the_browser_is_opened_with_a_link_that_works_once(page, sandbox):
    opener = sandbox.write("browser", '#!/bin/sh\necho "$1" > link.tmp; mv link.tmp link; sleep 300\n')
    opener.chmod(0o755)
    async with web_server(sandbox, "ui", "--port=0", env={"BROWSER": str(opener)}) as ui:
        await eventually((sandbox.project / "link").exists)
        link = (sandbox.project / "link").read_text().strip()
        assert ui.token not in link
        await page.goto(link)
        await expect(page.locator(".empty")).to_be_visible()
        await page.reload()
        await expect(page.locator(".empty")).to_be_visible()
        second = await page.context.new_page()
        await second.goto(link)
        await expect(second.get_by_role("alert")).to_contain_text("used before")


async def test_with_no_port_given_a_second_dashboard_finds_its_own(sandbox):
    async with (
        web_server(sandbox, "ui", "--no-open") as first,
        web_server(sandbox, "ui", "--no-open") as second,
    ):
        assert first.port != second.port
        assert (await second.api("GET", "jobs"))["total"] == 0


async def test_the_log_follows_and_redraws_an_unfinished_line(page, ui, shared):
    job = await shared.start("seq 200; cat")
    lines = await show(page, ui, job)
    last = lines.locator("div").last

    async def prints(text):
        await shared.call("send_input", job_id=job["job_id"], text=text, wait_seconds=0)

    for text, shown in [("10%", "10%"), ("\r90%", "90%"), ("\r\x1b[32mdone\x1b[0m\nnext\n", "next")]:
        await prints(text)
        await expect(last).to_have_text(shown)
        await expect(last).to_be_in_viewport()
    assert (await lines.locator("div").all_text_contents())[-3:] == ["200", "done", "next"]

    await lines.evaluate("lines => lines.scrollTop -= 400")
    await expect(page.get_by_role("button", name="Follow")).to_have_attribute("aria-pressed", "false")
    reading = await lines.evaluate(FIRST_IN_SIGHT)
    await prints("more\n" * 5)
    await expect(last).to_have_text("more")
    assert await lines.evaluate(FIRST_IN_SIGHT) == reading

    await page.get_by_label("Search the log").fill("needle")
    await expect(page.locator(".summary")).to_have_text("0 matches")
    await prints("hay\n😀 nee")
    await page.wait_for_event("response", lambda response: "grep" in response.url)
    await prints("dle\n")
    await expect(lines).to_have_text("😀 needle")
    await expect(lines.locator("mark")).to_have_text("needle")


async def test_a_large_log_scrolls_seeks_and_searches_in_a_bounded_page(page, ui, shared):
    job = await shared.run("seq 5000000; echo oops >&2; sleep 0.1; seq 5000001 10000000")
    lines = await show(page, ui, job)

    async def numbers():
        shown = [int(text) for text in await lines.locator("div").all_text_contents()]
        assert shown == list(range(shown[0], shown[-1] + 1))
        assert len(shown) <= 1200
        return shown

    await expect(lines.locator("div").last).to_have_text("10000000")
    for _ in range(6):
        first = (await numbers())[0]
        await lines.evaluate("lines => lines.scrollTop = 0")
        await expect(lines.locator("div").first).not_to_have_text(str(first))
        assert await lines.evaluate(FIRST_IN_SIGHT) == str(first)
    last = (await numbers())[-1]
    assert last < 10_000_000
    await lines.evaluate("lines => lines.scrollTop = lines.scrollHeight")
    await expect(lines.locator("div").last).not_to_have_text(str(last))
    await numbers()

    await lines.press("Home")
    await expect(lines.locator("div").first).to_have_text("1")
    await page.get_by_label("Position in the log").fill("250")
    await expect(lines.locator("div").first).to_have_text(re.compile(r"^26\d{5}$"))

    await page.get_by_label("Search the log").fill("oops")
    await expect(page.locator(".summary")).to_have_text("1 match")
    await lines.locator(".hit").click()
    await expect(lines.locator(".chosen")).to_be_in_viewport()
    await expect(lines.locator(".chosen + div")).to_have_text(re.compile(r"^[45]\d{6}$"))

    await page.get_by_label("Regular expression").click()
    await page.get_by_label("Search the log").fill("(")
    await expect(lines).to_have_attribute("data-note", re.compile("not a regular expression"))


@pytest.mark.parametrize("grep", ["", "7"])
async def test_windows_cover_both_streams_once_in_either_direction(ui, shared, grep):
    job = await shared.run("for i in $(seq 2000); do echo $i >&$((i % 7 / 5 + 1)); done; printf 7x")
    whole = [line for line in (await shared.whole_output(job["job_id"])).splitlines() if grep in line]
    path = f"jobs/{job['job_id']}/log"
    for backward, position in [(False, [0, 0]), (True, [10**9, 10**9])]:
        read = []
        while True:
            window = await ui.api("GET", path, position="{},{}".format(*position), backward=backward, grep=grep)
            texts = [line["text"] for line in window["lines"]]
            read = texts + read if backward else read + texts
            position = window["start" if backward else "end"]
            if position == ([0, 0] if backward else window["size"]):
                break
        assert read == whole


async def test_dropped_output_is_shown_and_searched_past(sandbox):
    sandbox.write("jobkeep.toml", "max_log_bytes = 65536\n")
    async with web_server(sandbox) as web, web.connect() as server:
        job = await server.run("echo first; yes hay | head -c 100000000; echo last")
        path = f"jobs/{job['job_id']}/log"
        assert "output dropped" in (await web.api("GET", path, byte="0,50000000"))["lines"][0]["text"]
        older = await web.api("GET", path, grep="first|last", backward=True)
        oldest = await web.api("GET", path, grep="first|last", backward=True, position=f"{older['start'][0]},0")
        assert [line["text"] for line in oldest["lines"] + older["lines"]] == ["first", "last"]


async def test_a_long_report_is_paged(page, ui, shared):
    job = await shared.run('for i in $(seq 300); do echo "src/a.ts($i,1): error TS2304: Cannot find name."; done')
    await show(page, ui, job)
    await expect(page.locator(".report summary")).to_contain_text("300 problems")
    await page.get_by_role("button", name="Show more").click()
    await expect(page.locator(".report li b")).to_have_text([f"src/a.ts:{line}:1" for line in range(1, 301)])


async def test_a_hidden_tab_asks_for_nothing(page, ui, shared):
    await show(page, ui, await shared.start("while echo tick; do sleep 0.1; done"))
    # Headless Chromium never hides a tab by itself.
    hide = """hidden => {
        Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
        return performance.now();
    }"""
    hidden_at = await page.evaluate(hide, True)

    async def requested():
        since = "at => performance.getEntriesByType('resource').filter(e => e.startTime > at).map(e => e.name)"
        return {url.partition("?")[0].rpartition("/")[2] for url in await page.evaluate(since, hidden_at)}

    async def both_polls_are_back():
        return await requested() >= {"jobs", "log"}

    await anyio.sleep(2.2)  # the slowest poll's period
    assert await requested() == set()
    await page.evaluate(hide, False)
    await eventually(both_polls_are_back)


async def test_it_says_when_its_server_is_gone_and_keeps_the_token_from_the_ports_next_owner(page, sandbox):
    async with web_server(sandbox, *UI) as ui:
        await page.goto(ui.link)
        await expect(page.locator(".empty")).to_be_visible()
    await expect(page.get_by_role("alert")).to_contain_text("not answering")
    with recorder(ui.port) as seen:
        await eventually(lambda: seen)
    assert ui.token not in "".join(seen)
    assert await page.evaluate("sessionStorage.length") == 0
    async with web_server(sandbox, "ui", "--no-open", f"--port={ui.port}"):
        await expect(page.locator(".banner")).to_be_hidden()
        await page.reload()
        await expect(page.locator(".empty")).to_be_visible()


async def test_an_old_job_stays_in_sight_when_it_ends_behind_hundreds_of_newer_ones(page, ui, shared):
    old = await shared.start("sleep 300")
    for _ in range(210):
        await shared.run("true")
    await show(page, ui, old)
    await shared.call("kill_job", job_id=old["job_id"])
    await expect(page.locator(".title .chip")).to_have_text("killed")
    await page.get_by_role("button", name="Load older jobs").click()
    await expect(page.locator(".job")).to_have_count((await shared.call("list_jobs"))["total"])


async def test_narrow_windows_and_both_themes(page, ui, shared):
    job = await shared.run(f"echo {'wide' * 100}", name="long" * 40)
    await page.set_viewport_size({"width": 360, "height": 700})
    lines = await show(page, ui, job)
    await expect(lines).to_contain_text("wide")
    await expect(page.locator("nav")).to_be_hidden()
    assert await page.locator(".detail").evaluate("detail => detail.scrollWidth") <= 360
    await page.get_by_label("Back to the jobs").click()
    await expect(row(page, job)).to_be_visible()
    assert await page.evaluate("document.documentElement.scrollWidth") <= 360

    body, white = page.locator("body"), "rgb(255, 255, 255)"
    await expect(body).to_have_css("background-color", white)
    await page.emulate_media(color_scheme="dark")
    await expect(body).not_to_have_css("background-color", white)
    await page.get_by_label("Light or dark").click()
    await page.reload()
    await expect(body).to_have_css("background-color", white)
