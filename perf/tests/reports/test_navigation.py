"""Getting from one part of the page to another, with the mouse and with the keys."""

from conftest import ROOT
from playwright.sync_api import expect

SHOWN = "main:not([hidden])"
HOT_LINE = "total = (total * 31"


def travel(page, target, click=True):
    """Moves the mouse there across whatever lies between, as a hand does."""
    target.scroll_into_view_if_needed()
    area = target.evaluate("it => it.getClientRects()[0].toJSON()")
    page.mouse.move(area["x"] + area["width"] / 2, area["y"] + area["height"] / 2, steps=6)
    if click:
        page.mouse.down()
        page.mouse.up()


def tab(page, name):
    return page.get_by_role("tab", name=name, exact=True)


def link(page, text):
    return page.locator(SHOWN).get_by_role("link", name=text, exact=True).first


def open_line(page):
    return page.locator(f"{SHOWN} .line:has([aria-expanded=true])")


def box(page, name):
    return page.locator(".box").filter(has=page.get_by_role("link", name=name, exact=True))


def heat(element):
    return float(element.evaluate("it => it.style.getPropertyValue('--heat')"))


def test_the_overview_leads_with_what_costs_most(page, url):
    page.goto(url)
    cards = page.locator(f"{SHOWN} .card")
    expect(cards.first.locator("tbody tr").first).to_contain_text("blog")
    for heading, text in [
        ("Native callees", "sorted"),
        ("Slow sites", "Lazy defines __getattr__"),
        ("Memory allocated", "sorted(numbers)"),
        ("Threads and tasks", "MainThread, sorter"),
    ]:
        expect(cards.filter(has=page.get_by_role("heading", name=heading))).to_contain_text(text)


def test_an_opcode_a_pair_and_a_handler_open_their_lines(page, url):
    for view, name in [
        ("Opcodes", "BINARY_OP"),
        ("Opcodes", "BINARY_OP BINARY_OP"),
        ("Handlers", "BinaryOp.ints"),
        ("Handlers", "BinaryOp.ints BinaryOp.ints"),
    ]:
        page.goto(url)
        travel(page, tab(page, view))
        travel(page, link(page, name))
        expect(page.locator(f"{SHOWN} .uses h2")).to_be_focused()
        expect(page.locator(f"{SHOWN} .uses h2")).to_contain_text(f"Lines that run {name},")
        first = page.locator(f"{SHOWN} .uses tbody tr").first
        expect(first).to_contain_text(HOT_LINE)
        # Each call of `churn` has about 50,000 turns.
        assert int(first.locator("td").first.inner_text().replace(",", "")) > 49_000
        travel(page, first.get_by_role("link"))
        expect(open_line(page)).to_contain_text(HOT_LINE)
        page.go_back()
        expect(first.get_by_role("link")).to_be_focused()


def test_a_box_leads_to_its_source_and_the_link_stays_while_the_mouse_travels(page, url):
    page.goto(f"{url}#view=flame")
    travel(page, box(page, "churn").locator(".zoom"), click=False)
    travel(page, box(page, "churn").locator(".to-source"))
    expect(open_line(page)).to_contain_text(HOT_LINE)
    page.go_back()

    travel(page, box(page, "churn").locator(".zoom"))
    expect(page.locator(".chosen")).to_contain_text("churn:")
    # The way to the bar crosses every caller's box.
    travel(page, page.locator(".chosen a"))
    expect(open_line(page)).to_contain_text(HOT_LINE)


def test_a_box_has_the_colour_of_its_own_time(page, url):
    page.goto(f"{url}#view=flame")
    calls = box(page, "deep")
    expect(calls).to_have_count(4)
    assert heat(calls.nth(0)) > 0.3 > heat(calls.nth(2))
    assert heat(box(page, "churn")) > heat(box(page, "all")) == 0


def test_back_and_reload_keep_the_tab_the_file_the_line_and_the_zoom(page, url):
    page.goto(url)
    travel(page, tab(page, "Flame graph"))
    travel(page, box(page, "churn").locator(".zoom"))
    expect(box(page, "churn").locator(".zoom")).to_be_focused()
    travel(page, tab(page, "Source"))
    travel(page, page.locator(".entry", has_text="shop/models.py"))
    expect(open_line(page)).to_be_visible()
    travel(page, page.locator(".line", has_text="return total").locator("code"))
    expect(open_line(page)).to_contain_text("return total")

    page.reload()
    expect(open_line(page)).to_contain_text("return total")
    expect(page.locator(".details")).to_contain_text("RETURN_VALUE")
    page.go_back()
    expect(open_line(page)).not_to_contain_text("return total")
    expect(page.locator(".entry[aria-current=true]")).to_contain_text("shop/models.py")
    page.go_back()
    page.go_back()
    for _ in range(2):
        expect(tab(page, "Flame graph")).to_have_attribute("aria-selected", "true")
        assert box(page, "churn").evaluate("it => it.style.width") == "100%"
        page.reload()
    page.go_back()
    expect(page.locator(".chosen")).to_contain_text("all:")
    page.go_back()
    expect(tab(page, "Overview")).to_have_attribute("aria-selected", "true")


def test_arrow_keys_move_among_the_tabs(page, url):
    page.goto(f"{url}#view=source&file=blog%2Fmodels.py&line=6")
    expect(open_line(page)).to_be_visible()
    tab(page, "Source").focus()
    for key, name in [
        ("ArrowRight", "Flame graph"),
        ("ArrowLeft", "Source"),
        ("ArrowLeft", "Overview"),
        ("ArrowLeft", "Terms"),
        ("ArrowRight", "Overview"),
        ("End", "Terms"),
        ("Home", "Overview"),
    ]:
        page.keyboard.press(key)
        expect(tab(page, name)).to_have_attribute("aria-selected", "true")
        expect(tab(page, name)).to_be_focused()


def test_a_function_opens_at_its_hottest_line_which_gets_the_focus(page, url):
    page.set_viewport_size({"width": 700, "height": 260})
    page.goto(f"{url}#view=functions")
    link(page, "churn").focus()
    page.keyboard.press("Enter")
    expect(open_line(page)).to_contain_text(HOT_LINE)
    expect(open_line(page).get_by_role("link")).to_be_focused()
    expect(open_line(page)).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.locator(".details")).to_have_count(0)


def test_files_are_filtered_and_namesakes_are_told_apart(page, url):
    page.goto(f"{url}#view=source")
    travel(page, page.get_by_label("Filter files"))
    page.keyboard.type("models")
    for _ in range(2):
        expect(page.locator(".entry span")).to_have_text(["blog/models.py", "shop/models.py"])
        page.reload()


def test_frozen_and_generated_code_shows_its_source(page, url):
    for name, text in [
        ("importlib/_bootstrap.py", "def _find_and_load("),
        ("<string> from main.py", "self.across=across"),
    ]:
        page.goto(f"{url}#view=source")
        page.get_by_label("Filter files").fill(name)
        travel(page, page.locator(".entry").first)
        expect(page.locator(".listing")).to_contain_text(text)


def test_the_words_are_explained_where_they_appear(page, url):
    page.goto(f"{url}#view=source&file=shop%2Fmodels.py&line=9")
    for word, meaning in [
        ("Hits", "its specialized handler finished"),
        ("folded", "became part of a neighbour"),
        ("specialized", "picks a quick handler"),
    ]:
        travel(page, page.get_by_role("link", name=word, exact=True).first)
        expect(page.locator("dt:focus + dd")).to_contain_text(meaning)
        page.go_back()


def test_the_programs_text_stays_text(page, url):
    page.goto(f"{url}#view=source&file=shop%2Fmodels.py&line=9")
    expect(open_line(page).locator("mark").last).to_have_text("é.missing")
    expect(open_line(page)).to_contain_text("# </script><img src=x")
    for view in ["Overview", "Functions", "Flame graph"]:
        tab(page, view).click()
        expect(page.locator(SHOWN)).to_contain_text("<b>work</b>;&")
    expect(page.locator("img, td b, .flame b")).to_have_count(0)
    expect(page).to_have_title("main.py · Taipan profile")


def test_a_heading_sorts_its_table(page, url):
    page.goto(f"{url}#view=opcodes")
    table = page.locator(f"{SHOWN} table").first
    travel(page, table.get_by_role("button", name="Opcode"))
    names = table.locator("td:first-child").all_inner_texts()
    assert len(names) > 20 and names == sorted(names)


def test_a_task_has_a_flame_graph_of_its_own(page, url):
    page.goto(url)
    travel(page, link(page, "MainThread, sorter"))
    expect(box(page, "sorted")).to_be_visible()
    expect(box(page, "churn")).to_have_count(0)


def test_every_tab_opens_for_each_kind_of_profile(page, make_page, peer):
    released = ROOT / "vm/cli/tests/command_line/released/profile.json"
    for arguments, text in [
        (["--from", released], "sums.py"),
        (["--time-only", "--against", peer, "-c", "sum(range(3_000_000))"], "Own on peer"),
        (["-c", "pass"], ""),
    ]:
        page.goto(make_page(*arguments))
        expect(page.locator(SHOWN)).to_contain_text(text)
        for each in page.get_by_role("tab").all():
            each.click()
            expect(each).to_have_attribute("aria-selected", "true")
            expect(page.locator(f"{SHOWN} .card").first).to_be_visible()
