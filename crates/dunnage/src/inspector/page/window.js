// The window as a bar, before and after, and the aliases side by side.

/** A window this many times the size of the prompt would leave nothing of the bars to see. */
const DWARFS = 4;

/** @param {FullReport} report */
function headline(report) {
  const size = `${report.exact ? "" : "about "}${counted(report.tokens, "token")}`;
  const room = report.window
    ? `, ${percent(report.tokens, report.window)} of its window.`
    : ". Its window is unknown, so nothing is cut to fit.";
  const saved = report.tokensBefore - report.tokens;
  const overflows = report.window !== null && report.tokensBefore > report.window;
  const rest =
    saved > 0
      ? `Sending everything would take ${number(report.tokensBefore)}` +
        (overflows ? `, more than the ${number(report.window ?? 0)} that fit.` : ".")
      : "Nothing was cut.";
  return el(
    "div",
    "headline",
    el("h1", "", el("strong", "", report.alias), ` gets ${size}${room}`),
    el("p", "", rest),
    ...report.warnings.map((warning) => el("p", "warning", warning)),
  );
}

/** @param {FullReport} report */
function windowPanel(report) {
  const { window: size, budget } = report;
  const isInView = size !== null && size <= report.tokensBefore * DWARFS;
  const scale = Math.max(report.tokensBefore, isInView ? size : 0);

  /** @param {string} label @param {TokensByKind} byKind @param {number} total */
  const row = (label, byKind, total) => {
    const track = el("span", "track", stack(byKind, total, scale));
    if (isInView) {
      const reserve = el("span", "reserve");
      reserve.style.left = `${(100 * (budget ?? size)) / scale}%`;
      reserve.style.right = `${100 - (100 * size) / scale}%`;
      track.append(reserve);
    }
    return [el("span", "label", label), track, el("span", "figure", number(total))];
  };

  const legend = shares(report.after, report.tokens).flatMap(({ kind, label, tokens }) => {
    const before = report.before[/** @type {Kind} */ (kind)] ?? 0;
    return before + tokens > 0 ? [key(kind, label, change(before, tokens))] : [];
  });
  if (isInView) {
    legend.push(key("reserve", "Kept for the reply", number(size - (budget ?? size))));
    legend.push(key("first", "End of the window", number(size)));
  }
  const facts = [
    report.model,
    report.agentProfile,
    size !== null && `window of ${number(size)} (${report.windowSource})`,
    `${report.exact ? "counted" : "estimated"} with ${report.tokenizer}`,
  ];
  return panel(
    "window",
    "The window",
    el("p", "quiet", facts.filter(Boolean).join(" · ")),
    el(
      "div",
      "bars",
      ...row("Before", report.before, report.tokensBefore),
      ...row("Sent", report.after, report.tokens),
    ),
    el("ul", "legend", ...legend),
  );
}

/** @param {string} kind @param {string} label @param {string} figure */
function key(kind, label, figure) {
  return el("li", "", el("span", `swatch ${kind}`), label, el("span", "figure", figure));
}

/** @param {number} before @param {number} after */
function change(before, after) {
  return before === after || before === 0 ? number(after) : `${number(before)} → ${number(after)}`;
}

/** @param {(report: FullReport) => void} show */
function aliasCards(show) {
  const scale = Math.max(...DATA.reports.map((report) => report.tokens));
  const cards = DATA.reports.map((report) => {
    /** @param {Kind} kind */
    const sent = (kind) =>
      counted(report.items.filter((item) => item.kind === kind && item.isSent).length, kind);
    return [
      el(
        "span",
        "title",
        el("strong", "", report.alias),
        el("span", "figure", number(report.tokens)),
      ),
      el("span", "track", stack(report.after, report.tokens, scale)),
      el("span", "quiet", [sent("file"), sent("tool"), sent("skill")].join(" · ")),
    ];
  });
  return choice("aliases", cards, (position) => {
    const report = DATA.reports[position];
    if (report) show(report);
  });
}
