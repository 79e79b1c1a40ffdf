// Puts the panels together.

/** @param {FullReport} first */
function inspector(first) {
  const search = el("input", "");
  search.type = "search";
  search.placeholder = "Was my rule sent? Type part of it";
  search.ariaLabel = "Search the text";
  const [top, results, panels] = [el("div", ""), el("div", "results"), el("div", "panels")];
  results.ariaLive = "polite";

  /** @param {FullReport} report */
  const show = (report) => {
    const { element: decisions, reveal } = decisionsPanel(report);
    const find = () => results.replaceChildren(searchResults(search.value, report, reveal) ?? "");
    search.oninput = find;
    find();
    document.title = `${report.alias} · Dunnage`;
    top.replaceChildren(headline(report));
    const session = DATA.turns.length > 1 ? [sessionPanel()] : [];
    panels.replaceChildren(
      windowPanel(report),
      treemapPanel(report, reveal),
      ...session,
      decisions,
    );
  };
  show(first);

  document.addEventListener("keydown", (event) => {
    moveBetweenRows(event);
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
  const finder = el("search", "", search, el("kbd", "", "/"));
  return [DATA.reports.length > 1 && aliasCards(show), top, finder, results, panels];
}

function nothingYet() {
  const advice = "Send one through the gateway, then load this page again.";
  return [el("div", "headline", el("h1", "", "No requests yet."), el("p", "", advice))];
}

document.body.append(
  el(
    "main",
    "",
    el("header", "brand", el("strong", "", "Dunnage"), "What the model really gets"),
    DATA.recent.length > 1 && recentRequests(),
    ...DATA.notes.map((note) => el("p", "note", note)),
    ...(DATA.reports[0] ? inspector(DATA.reports[0]) : nothingYet()),
  ),
);
document.querySelector(".recent [aria-current]")?.scrollIntoView({ block: "nearest" });
