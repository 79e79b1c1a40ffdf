// Where the tokens go: a tile for each item, divided into its sections.

/** In square pixels. Anything smaller shares one tile with its like. */
const SMALLEST_TILE = 700;
const TITLE_HEIGHT = 20;

/**
 * Divides `box` among entries that are sorted largest first, in rows that keep the tiles near square.
 * @template {{size: number}} Entry
 * @param {Entry[]} entries @param {Box} box
 * @returns {[Entry, Box][]}
 */
function squarify(entries, box) {
  const scale = (box.width * box.height) / sum(entries, (entry) => entry.size);
  /** @type {[Entry, Box][]} */
  const tiles = [];
  let { x, y, width, height } = box;
  for (let start = 0; start < entries.length;) {
    const side = Math.min(width, height);
    const largest = (entries[start]?.size ?? 0) * scale;
    let [end, area, worst] = [start, 0, Infinity];
    for (; end < entries.length; end += 1) {
      const smallest = (entries[end]?.size ?? 0) * scale;
      const square = ((area + smallest) / side) ** 2;
      const ratio = Math.max(largest / square, square / smallest);
      if (ratio > worst) break;
      [area, worst] = [area + smallest, ratio];
    }
    const [depth, isColumn] = [area / side, width >= height];
    let offset = 0;
    for (const entry of entries.slice(start, end)) {
      const length = (entry.size * scale) / depth;
      tiles.push([
        entry,
        isColumn
          ? { x, y: y + offset, width: depth, height: length }
          : { x: x + offset, y, width: length, height: depth },
      ]);
      offset += length;
    }
    if (isColumn) [x, width] = [x + depth, width - depth];
    else [y, height] = [y + depth, height - depth];
    start = end;
  }
  return tiles;
}

/**
 * Lays items out in `box`. Those too small to see become one group for each fate.
 * @param {Item[]} items @param {(item: Item) => number} measure @param {Box} box
 */
function groupsIn(items, measure, box) {
  const least = (SMALLEST_TILE * sum(items, measure)) / (box.width * box.height);
  const groups = Map.groupBy(
    items.filter((item) => measure(item) > 0),
    (item) => (measure(item) < least ? fate(item) : item),
  );
  const sized = [...groups.values()].map((members) => ({ members, size: sum(members, measure) }));
  return squarify(
    sized.sort((a, b) => b.size - a.size),
    box,
  );
}

/**
 * @param {HTMLElement} map @param {FullReport} report
 * @param {(item: Item) => number} measure @param {Reveal} reveal
 */
function drawTreemap(map, report, measure, reveal) {
  /** @type {HTMLElement[]} */
  const tiles = [];

  /** @param {Item[]} items @param {Box} within @param {Item} [parent] */
  const draw = (items, within, parent) => {
    for (const [{ members, size }, box] of groupsIn(items, measure, within)) {
      const [first] = members;
      if (!first) continue;
      const name = parent ? heading(parent, first) : first.name;
      const label = members.length > 1 ? `${number(members.length)} smaller` : name;
      const isDivided =
        members.length === 1 && first.sections.length > 0 && Math.min(box.width, box.height) > 56;
      const tile = button(
        `tile ${(parent ?? first).kind} ${isDivided ? "divided" : fate(first)}`,
        () => (parent ? reveal(parent, first) : reveal(first)),
        box.width > 44 && box.height > 19 && el("span", "", label),
        box.width > 44 && (isDivided || box.height > 36) && el("span", "figure", number(size)),
      );
      tile.title = `${label}: ${counted(size, "token")}, ${outcome(first)}`;
      // The list below reaches the same items in fewer key presses.
      tile.tabIndex = -1;
      const { x, y, width, height } = box;
      tile.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
      tiles.push(tile);
      if (isDivided) {
        const inner = { x: x + 3, y: y + TITLE_HEIGHT, width: width - 6 };
        draw(first.sections, { ...inner, height: height - TITLE_HEIGHT - 3 }, first);
      }
    }
  };

  const kinds = KINDS.map(([kind]) => report.items.filter((item) => item.kind === kind))
    .map((items) => ({ items, size: sum(items, measure) }))
    .filter(({ size }) => size > 0)
    .sort((a, b) => b.size - a.size);
  const whole = { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight };
  for (const [{ items }, box] of squarify(kinds, whole)) draw(items, box);
  map.replaceChildren(...tiles);
}

/** @param {FullReport} report @param {Reveal} reveal */
function treemapPanel(report, reveal) {
  const map = el("div", "treemap");
  map.ariaHidden = "true";
  let onlySent = false;
  const redraw = () => {
    /** @param {Item} item */
    const measure = (item) => Math.max(onlySent ? 0 : item.tokensBefore, item.tokensAfter);
    if (map.clientWidth > 0) drawTreemap(map, report, measure, reveal);
  };
  new ResizeObserver(redraw).observe(map);
  const toggle = choice("toggle", [["Everything"], ["Only what is sent"]], (position) => {
    onlySent = position === 1;
    redraw();
  });
  const keys = [
    key("whole", "Sent", ""),
    key("partly", "Sent in part", ""),
    key("out", "Not sent", ""),
  ];
  return panel("treemap", "Where the tokens go", toggle, map, el("ul", "legend", ...keys));
}
