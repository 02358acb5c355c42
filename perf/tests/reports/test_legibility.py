"""That all of the page can be read, at any width and in both colour schemes."""

import pytest
from playwright.sync_api import expect

PLACES = [
    "view=overview",
    "view=source&file=shop%2Fmodels.py&line=9",
    "view=source&file=blog%2Fmodels.py&line=6",
    "view=flame",
    "view=functions&filter=models",
    "view=lines&filter=models",
    "view=sites&filter=models",
    "view=opcodes&of=BINARY_OP",
    "view=handlers",
    "view=terms",
]

CUT_OFF_NUMBERS = """() => {
  const selector = "main:not([hidden]) :is(.number, .figure), .total b";
  const cells = [...document.querySelectorAll(selector)];
  const cutOff = cells.filter((cell) => {
    const range = document.createRange();
    range.selectNodeContents(cell);
    const text = range.getBoundingClientRect();
    const fits = ({ left, right }) => text.left >= left - 0.5 && text.right <= right + 0.5;
    const holders = [cell, cell.closest(".card, header"), document.documentElement];
    return text.width > 0 && !holders.every((it) => fits(it.getBoundingClientRect()));
  });
  return [cells.length, cutOff.map((cell) => cell.textContent)];
}"""

# Backgrounds are painted over one another on a canvas, which understands every notation.
LOWEST_CONTRAST = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const known = new Map();
  function luminance(colours) {
    if (known.has(colours.join())) return known.get(colours.join());
    for (pen.fillStyle of colours) pen.fillRect(0, 0, 1, 1);
    const [red, green, blue] = [...pen.getImageData(0, 0, 1, 1).data]
      .map((it) => it / 255)
      .map((it) => (it <= 0.04045 ? it / 12.92 : ((it + 0.055) / 1.055) ** 2.4));
    known.set(colours.join(), 0.2126 * red + 0.7152 * green + 0.0722 * blue);
    return known.get(colours.join());
  }
  let lowest = [Infinity, ""];
  for (const it of document.querySelectorAll(":is(header, nav, main:not([hidden])) *")) {
    if (![...it.childNodes].some((child) => child.nodeType === Node.TEXT_NODE)) continue;
    const behind = [];
    for (let outer = it; outer; outer = outer.parentElement) {
      const { backgroundColor, backgroundImage, opacity } = getComputedStyle(outer);
      if (opacity !== "1") return [0, `${outer.className} is translucent`];
      behind.unshift(backgroundColor, ...(backgroundImage.match(/rgb\\(.*?\\)/) ?? []));
    }
    const ends = [luminance(behind), luminance([...behind, getComputedStyle(it).color])];
    const contrast = (Math.max(...ends) + 0.05) / (Math.min(...ends) + 0.05);
    if (contrast < lowest[0]) lowest = [contrast, it.outerHTML];
  }
  return lowest;
}"""


def visit_each_place(page, url):
    for place in PLACES:
        page.goto(f"{url}#{place}")
        expect(page.locator(f'[role=tab][aria-selected=true][href="#{place}"]')).to_be_attached()
        yield place


@pytest.mark.parametrize("width", [375, 830, 1280])
def test_no_number_is_cut_off(page, url, width):
    page.set_viewport_size({"width": width, "height": 720})
    for place in visit_each_place(page, url):
        count, cut_off = page.evaluate(CUT_OFF_NUMBERS)
        assert count > 0 and not cut_off, place
        assert page.evaluate("document.documentElement.scrollWidth") <= width, place


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(page, url, scheme):
    page.emulate_media(color_scheme=scheme)
    for place in visit_each_place(page, url):
        contrast, element = page.evaluate(LOWEST_CONTRAST)
        assert 4.5 <= contrast <= 21, (place, element)


def test_the_wheel_reaches_the_end_in_a_small_window(page, url):
    page.set_viewport_size({"width": 400, "height": 240})
    page.goto(f"{url}#view=source&file=main.py")
    last = page.locator(".line", has_text="sleeper.join()")
    expect(last).not_to_be_in_viewport()
    page.mouse.move(200, 200, steps=4)
    page.mouse.wheel(0, 10_000)
    expect(last).to_be_in_viewport()
    expect(page.locator("header")).not_to_be_in_viewport()
