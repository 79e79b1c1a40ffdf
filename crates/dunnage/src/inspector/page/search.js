// Finds a rule, and says whether it was sent.

const MOST_HITS = 8;
/** The characters that are shown on either side of a match. */
const AROUND = 70;

/**
 * @typedef {object} Hit
 * @property {Item} item
 * @property {Item | undefined} section
 * @property {RegExpExecArray} match
 * @property {boolean} isSent Whether the model reads these very words.
 */

/**
 * People remember a rule's words, not its letter case, line breaks or Markdown.
 * @param {string} query
 */
function patternOf(query) {
  const words = query.split(/[\s*_`]+/).filter(Boolean);
  const escaped = words.map((word) => word.replace(/[\\^$.+?()[\]{}|]/g, "\\$&"));
  return words.length > 0 ? new RegExp(escaped.join("[\\s*_`]+"), "i") : null;
}

/** @param {RegExp} pattern @param {Item} item @param {Item} [section] @returns {Hit[]} */
function hitIn(pattern, item, section) {
  const found = section ?? item;
  const inSent = pattern.exec(textAt(found.sent));
  const inText = pattern.exec(textAt(found.text));
  const match = inSent ?? inText ?? pattern.exec(section ? heading(item, section) : item.name);
  const wasCut = found.sent !== null && inText !== null && inSent === null;
  return match ? [{ item, section, match, isSent: found.isSent && !wasCut }] : [];
}

/** @param {RegExp} pattern @param {FullReport} report */
function hitsIn(pattern, report) {
  return report.items.flatMap((item) => {
    const inSections = item.sections.flatMap((section) => hitIn(pattern, item, section));
    return inSections.length > 0 ? inSections : hitIn(pattern, item);
  });
}

/** @param {Hit[]} hits @param {string} alias */
function verdict(hits, alias) {
  const sent = hits.filter((hit) => hit.isSent).length;
  if (hits.length === 0) return el("p", "verdict out", `Not in anything that ${alias} could get.`);
  if (sent === 0) return el("p", "verdict out", `Not sent to ${alias}.`);
  if (sent === hits.length) return el("p", "verdict whole", `Sent to ${alias}.`);
  const places = `${number(sent)} of the ${number(hits.length)} places that have it`;
  return el("p", "verdict partly", `Sent to ${alias}, in ${places}.`);
}

/** @param {Hit} hit @param {Reveal} reveal */
function hitRow({ item, section, match, isSent }, reveal) {
  const { input, index, 0: words } = match;
  const [start, end] = [Math.max(0, index - AROUND), index + words.length];
  return button(
    "hit",
    () => reveal(item, section),
    el("span", "name", section ? `${item.name} › ${heading(item, section)}` : item.name),
    el("span", `badge ${isSent ? "whole" : "out"}`, isSent ? "sent" : "not sent"),
    !isSent && el("span", "reason", (section ?? item).reason),
    el(
      "span",
      "snippet",
      (start > 0 ? "…" : "") + input.slice(start, index),
      el("mark", "", words),
      input.slice(end, end + AROUND) + (end + AROUND < input.length ? "…" : ""),
    ),
  );
}

/** @param {string} query @param {FullReport} report @param {Reveal} reveal */
function searchResults(query, report, reveal) {
  const pattern = patternOf(query);
  if (!pattern) return null;
  const hits = hitsIn(pattern, report);
  const elsewhere = DATA.reports
    .filter((other) => other !== report && hitsIn(pattern, other).some((hit) => hit.isSent))
    .map((other) => other.alias);
  const others =
    elsewhere.length > 0
      ? `Other aliases that get it: ${elsewhere.join(", ")}.`
      : "No other alias gets it.";
  const shown = hits.toSorted((a, b) => Number(a.isSent) - Number(b.isSent)).slice(0, MOST_HITS);
  return el(
    "div",
    "panel",
    verdict(hits, report.alias),
    DATA.reports.length > 1 && el("p", "quiet", others),
    ...shown.map((hit) => hitRow(hit, reveal)),
    hits.length > MOST_HITS && el("p", "quiet", `And ${number(hits.length - MOST_HITS)} more.`),
  );
}
