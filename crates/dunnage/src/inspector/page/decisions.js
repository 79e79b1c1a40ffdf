// Every decision with its reason. A row's text is put into the document only when it is opened.

/** A list shows this many rows until it is asked for the rest. */
const FIRST_ROWS = 25;

/** @param {string} title @param {string} text */
function quotation(title, text) {
  const block = el("pre", "", text);
  block.tabIndex = 0;
  return el("figure", "", el("figcaption", "", title), block);
}

/** @param {Item} item */
function textsOf(item) {
  const whole = textAt(item.text);
  if (item.sent !== null) {
    return [whole && quotation("Before", whole), quotation("As sent", textAt(item.sent))];
  }
  if (whole) return [quotation(item.isSent ? "As sent" : "Not sent", whole)];
  return [item.sections.length === 0 && el("p", "quiet", "Its text is not in this report.")];
}

/**
 * A list of rows, and a way to open any one of them.
 * @param {Item[]} items @param {Item} [parent]
 * @returns {{element: HTMLElement, open: Reveal}}
 */
function rows(items, parent) {
  const element = el("div", "rows");
  /** @type {Map<Item, (section?: Item) => void>} */
  const openers = new Map();

  /** @param {Item} item */
  const row = (item) => {
    const summary = el(
      "summary",
      "",
      el("span", "name", parent ? heading(parent, item) : item.name),
      badge(item),
      el("span", "reason", item.reason),
      el("span", "figure", change(item.tokensBefore, item.tokensAfter)),
    );
    const details = el("details", "", summary);
    /** @type {ReturnType<typeof rows> | undefined} */
    let sections;
    const fill = () => {
      if (sections) return sections;
      sections = rows(item.sections, item);
      details.append(el("div", "inside", sections.element, el("div", "texts", ...textsOf(item))));
      return sections;
    };
    details.addEventListener("toggle", fill);
    openers.set(item, (section) => {
      details.open = true;
      if (section) return fill().open(section);
      fill();
      summary.focus({ preventScroll: true });
      summary.scrollIntoView({ block: "center" });
    });
    return details;
  };

  const rest = items.slice(FIRST_ROWS);
  const showRest = () => more.replaceWith(...rest.map(row));
  const more = button(
    "more",
    () => {
      showRest();
      element.children[FIRST_ROWS]?.querySelector("summary")?.focus();
    },
    `Show ${number(rest.length)} more`,
  );
  element.append(...items.slice(0, FIRST_ROWS).map(row), ...(rest.length > 0 ? [more] : []));
  return {
    element,
    open(item, section) {
      if (!openers.has(item)) showRest();
      openers.get(item)?.(section);
    },
  };
}

/** @param {FullReport} report @returns {{element: HTMLElement, reveal: Reveal}} */
function decisionsPanel(report) {
  const body = el("div", "");
  /** @type {Map<string, Reveal>} */
  const lists = new Map();

  /** @param {Item[]} items */
  const draw = (items) => {
    const groups = KINDS.flatMap(([kind, label]) => {
      const own = items.filter((item) => item.kind === kind);
      if (own.length === 0) return [];
      const { element, open } = rows(own);
      lists.set(kind, open);
      const count = el("span", "figure", number(own.length));
      return [el("h3", "", el("span", `swatch ${kind}`), label, count), element];
    });
    body.replaceChildren(...(groups.length > 0 ? groups : [el("p", "quiet", "None.")]));
  };

  const lost = report.items.filter((item) => fate(item) !== "whole");
  let onlyLost = false;
  const toggle = choice("toggle", [["All"], [`Cut or not sent (${number(lost.length)})`]], (at) => {
    onlyLost = at === 1;
    draw(onlyLost ? lost : report.items);
  });
  draw(report.items);
  return {
    element: panel("decisions", "Every decision", toggle, body),
    reveal(item, section) {
      if (onlyLost && !lost.includes(item)) toggle.querySelector("button")?.click();
      lists.get(item.kind)?.(item, section);
    },
  };
}

/** Up and down go from row to row. @param {KeyboardEvent} event */
function moveBetweenRows(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !(event.target instanceof HTMLElement) || event.target.tagName !== "SUMMARY") return;
  const visible = [...document.querySelectorAll("summary")].filter((row) => row.checkVisibility());
  visible[visible.indexOf(event.target) + step]?.focus();
  event.preventDefault();
}
