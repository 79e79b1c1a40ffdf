// The data, and the small parts that every panel is made of.

/** @type {Data} */
const DATA = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @type {[Kind, string][]} */
const KINDS = [
  ["file", "Files"],
  ["instructions", "Instructions"],
  ["skill", "Skills"],
  ["tool", "Tools"],
  ["memory", "Recalled"],
  ["message", "Conversation"],
];

/** @type {Record<string, string | undefined>} */
const OUTCOMES = {
  included: "sent",
  truncated: "cut short",
  terse: "shortened",
  named: "name only",
  digested: "in the digest",
  omitted: "left out",
  deferred: "held back",
  missing: "not found",
};

const NUMBERS = new Intl.NumberFormat("en-US");
const number = NUMBERS.format;

/**
 * Strings become text nodes, so nothing in a report can become markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
function el(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {string} className @param {() => void} action @param {Child[]} children */
function button(className, action, ...children) {
  const element = el("button", className, ...children);
  element.addEventListener("click", action);
  return element;
}

/** @param {string} id @param {string} title @param {Child} aside @param {Child[]} children */
function panel(id, title, aside, ...children) {
  const section = el("section", "panel", el("header", "", el("h2", "", title), aside), ...children);
  section.id = id;
  return section;
}

/**
 * Buttons of which one is pressed.
 * @param {string} className
 * @param {Child[][]} labels
 * @param {(chosen: number) => void} choose
 */
function choice(className, labels, choose) {
  const buttons = labels.map((label, position) => {
    const press = () => {
      buttons.forEach((other, at) => (other.ariaPressed = String(at === position)));
      choose(position);
    };
    return Object.assign(button("", press, ...label), { ariaPressed: String(position === 0) });
  });
  return el("div", className, ...buttons);
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} part @param {number} whole */
function percent(part, whole) {
  const share = (100 * part) / whole;
  return share > 0 && share < 1 ? "under 1%" : `${Math.round(share)}%`;
}

/** @template T @param {T[]} list @param {(entry: T) => number} size */
function sum(list, size) {
  return list.reduce((total, entry) => total + size(entry), 0);
}

/** @param {Item} item @returns {"whole" | "partly" | "out"} */
function fate(item) {
  if (!item.isSent) return "out";
  return item.sent === null ? "whole" : "partly";
}

/** @param {Item} item */
function outcome(item) {
  const isSelection = item.outcome === "included" && fate(item) === "partly";
  return isSelection ? "partly sent" : (OUTCOMES[item.outcome] ?? item.outcome);
}

/** @param {Item} item */
function badge(item) {
  return el("span", `badge ${fate(item)}`, outcome(item));
}

/** @param {Item} item @param {Item} section */
function heading(item, section) {
  return section.name.slice(item.name.length + 1);
}

/** @param {number | null} place */
function textAt(place) {
  return place === null ? "" : (DATA.texts[place] ?? "");
}

/**
 * What the kinds do not account for is the framing of messages and lists, and notes on what was cut.
 * @param {TokensByKind} byKind @param {number} total
 */
function shares(byKind, total) {
  const parts = KINDS.map(([kind, label]) => ({ kind, label, tokens: byKind[kind] ?? 0 }));
  const framing = Math.max(0, total - sum(parts, (part) => part.tokens));
  return [...parts, { kind: "framing", label: "Framing", tokens: framing }];
}

/**
 * A stack of colours, one for each kind.
 * @param {TokensByKind} byKind @param {number} total @param {number} scale
 */
function stack(byKind, total, scale) {
  const segments = shares(byKind, total)
    .filter(({ tokens }) => tokens > 0)
    .map(({ kind, label, tokens }) => {
      const segment = el("span", kind);
      segment.style.flexGrow = String(tokens);
      segment.title = `${label}: ${counted(tokens, "token")}`;
      return segment;
    });
  const element = el("span", "stack", ...segments);
  element.style.setProperty("--size", `${(100 * total) / Math.max(scale, 1)}%`);
  return element;
}
