// Sphinx's search calls this if it is defined. The index knows `tk.train` as `textaug_kit.train`.
function splitQuery(query) {
  return query.split(/[^\p{L}\p{N}_]+/u).filter((word) => word && word !== "tk");
}

// Phones hide scroll bars, so whatever is wider than the page says that it scrolls.
function markWhileTooWide(box, content) {
  const hint = document.createElement("div");
  hint.className = "scroll-hint";
  hint.textContent = "Scroll sideways for the rest →";
  hint.hidden = true;
  box.before(hint);
  const room = box.closest("p, li, pre, div"); // An inline formula has its paragraph's width.
  const observer = new ResizeObserver(() => {
    hint.hidden = box.scrollWidth <= room.clientWidth + 1;
    box.tabIndex = hint.hidden ? -1 : 0;
  });
  observer.observe(box);
  observer.observe(content);
}

// A wide figure that shrank to a phone's width would have labels too small to read.
async function keepLegible(image) {
  await image.decode();
  image.style.minWidth = `${Math.min(540, 0.8 * image.naturalWidth)}px`;
}

// A table may break a line after the colon in `eda:paper=true`, but not inside an interval.
function chooseBreaks(table) {
  const texts = document.createTreeWalker(table, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const text = texts.currentNode;
    text.data = text.data.replace(/[(±][-−+\d., ]+/g, (range) => range.replaceAll(" ", "\u00a0"));
  }
  for (const heading of table.querySelectorAll("th p")) {
    const colon = heading.firstChild?.data?.indexOf(":");
    if (colon > 0) {
      heading.firstChild.splitText(colon + 1).before(document.createElement("wbr"));
    }
  }
}

document.addEventListener("DOMContentLoaded", () => {
  // `tk.train` comes before a method of the same name.
  Scorer.score = ([, title, , , score]) => (/^textaug_kit\.\w+$/.test(title) ? score + 1 : score);

  document.querySelectorAll("article img").forEach(keepLegible);
  document.querySelectorAll("article table").forEach(chooseBreaks);
  for (const content of document.querySelectorAll("article :is(table, img, div.math)")) {
    const box = document.createElement("div");
    box.className = "scroll-box";
    content.replaceWith(box);
    box.append(content);
    markWhileTooWide(box, content);
  }
  for (const box of document.querySelectorAll("article :is(pre, span.math)")) {
    markWhileTooWide(box, box);
  }
});
