// What is shown is all in the URL's fragment, so Back and reload work.

const addressOf = (place) =>
  `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value != null && value !== ""))}`;

const currentPlace = () => ({
  view: "overview",
  ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))),
});

function link(place, ...children) {
  return element("a", { href: addressOf(place) }, ...children);
}

const linePlace = (file, line) => ({ view: "source", file: file.name, line });

function lineLink(file, line) {
  return link(linePlace(file, line), breakable(`${file.name}:${line}`));
}

function functionLink(owner) {
  return link(linePlace(owner.file, owner.hottest_line), breakable(owner.name));
}

/** Notes where the reader is, for when they come back. */
function rememberPosition(followed) {
  history.replaceState({ top: scrollY, link: followed?.getAttribute("href") }, "");
}

function goTo(place, followed) {
  rememberPosition(followed);
  location.hash = addressOf(place);
}

/** For a change that is too small to go back from, such as a letter of a filter. */
function amendPlace(changes) {
  history.replaceState(history.state, "", addressOf({ ...currentPlace(), ...changes }));
}

/** Focuses the element, and scrolls to it unless it is well within sight. */
function jumpTo(target) {
  target.focus({ preventScroll: true });
  const { top } = target.getBoundingClientRect();
  if (top < 70 || top > 0.75 * innerHeight) scrollBy(0, top - Math.max(0.25 * innerHeight, 110));
}

/** `show` draws a place, and returns the element that a jump to it should focus. */
function followAddress(show) {
  function arrive(event) {
    const target = show(currentPlace());
    const { top, link } = history.state ?? {};
    if (top === undefined) return target && jumpTo(target);
    const links = document.querySelectorAll("main:not([hidden]) a");
    const followed = [...links].find((it) => it.getAttribute("href") === link && it.offsetParent);
    (followed ?? target)?.focus({ preventScroll: true });
    if (event || !target) scrollTo(0, top);
    else jumpTo(target);
  }
  history.scrollRestoration = "manual";
  addEventListener("hashchange", arrive);
  addEventListener("click", (event) => {
    const followed = event.target.closest("a");
    if (!followed) return;
    rememberPosition(followed);
    // A link to what is shown already changes no address, and is still a jump.
    const target = followed.hash === location.hash && show(currentPlace());
    if (target) {
      event.preventDefault();
      jumpTo(target);
    }
  });
  arrive();
}
