// A conversation's tokens by turn, its epochs, and what broke its prefix.

/** @param {PrefixBreak} broken */
function whatBroke({ name, difference }) {
  return {
    model: `The model changed to ${name}.`,
    added: `${name} was added.`,
    removed: `${name} was taken out.`,
    moved: `${name} was moved.`,
    changed: `${name} changed.`,
  }[difference.is];
}

/** @param {Listed} listed @param {string} className @param {Child[]} children */
function linkTo(listed, className, ...children) {
  const link = el("a", className, ...children);
  if (listed.link) link.href = listed.link;
  if (listed.isShown) link.ariaCurrent = "true";
  return link;
}

/** @param {Listed} turn @param {number} position */
function breakEntry(turn, position) {
  if (!turn.prefixBreak) return null;
  const { difference, tokensKept } = turn.prefixBreak;
  const epoch = `A new epoch began${turn.cause ? `: ${turn.cause}` : ""}. `;
  const cost =
    tokensKept > 0
      ? `About ${number(tokensKept)} of the ${number(turn.tokens)} tokens come before it, and can stay cached.`
      : "Nothing comes before it in the prompt.";
  return el(
    "li",
    "",
    el("span", "label", `Request ${position + 1}`),
    el(
      "div",
      "",
      el("strong", "", whatBroke(turn.prefixBreak)),
      el("p", "quiet", (turn.startsEpoch ? epoch : "") + cost),
      difference.is === "changed" &&
        el("pre", "", el("del", "", difference.before), "\n", el("ins", "", difference.after)),
    ),
  );
}

function sessionPanel() {
  const { turns } = DATA;
  const scale = Math.max(...turns.map((turn) => turn.tokens));
  const columns = turns.map((turn, position) => {
    const column = linkTo(
      turn,
      `turn ${turn.prefixBreak ? "broken" : ""} ${turn.startsEpoch ? "first" : ""}`,
      stack(turn.after, turn.tokens, scale),
    );
    column.ariaLabel = `Request ${position + 1}, to ${turn.alias}: ${counted(turn.tokens, "token")}`;
    column.title = column.ariaLabel;
    return column;
  });
  const breaks = turns.map(breakEntry).filter(Boolean);
  const facts = [
    counted(turns.length, "request"),
    counted(1 + turns.filter((turn) => turn.startsEpoch).length, "epoch"),
    `${number(scale)} tokens at most`,
  ];
  const keys = [key("first", "A new epoch", ""), key("broken", "The prefix broke", "")];
  return panel(
    "session",
    "This conversation",
    el("p", "quiet", facts.join(" · ")),
    el("div", "turns", ...columns),
    el("ul", "legend", ...keys),
    breaks.length > 0
      ? el("ol", "breaks", ...breaks)
      : el(
          "p",
          "",
          "Each request only added to the one before, so a prompt cache could keep it all.",
        ),
  );
}

function recentRequests() {
  const links = DATA.recent.map((listed) =>
    linkTo(
      listed,
      "",
      el(
        "span",
        "title",
        el("strong", "", listed.alias),
        el("span", "figure", number(listed.tokens)),
      ),
      el("span", "track", stack(listed.after, listed.tokens, listed.window ?? listed.tokens)),
      el("span", "quiet", listed.time && new Date(listed.time).toLocaleString()),
    ),
  );
  const list = el("nav", "recent", ...links);
  list.ariaLabel = "Recent requests";
  return list;
}
