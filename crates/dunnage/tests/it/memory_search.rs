use crate::support::home::Home;

const NOTE: &str = "[memory/2026-01-02.md]\n- Summaries use gpt-4, with `--force`.\n";

fn home() -> Home {
    Home::new().file(
        "workspace/memory/2026-01-02.md",
        "# 2026-01-02\n- Summaries use gpt-4, with `--force`.\n- Tea.\n",
    )
}

#[test]
fn it_prints_the_recalled_text_and_nothing_else() {
    let run = home().run(&["memory", "search", "What writes the summaries?"]).succeeds();
    assert_eq!((&*run.stdout, &*run.stderr), (NOTE, ""));
}

#[test]
fn any_query_is_text() {
    let home = home();
    for query in ["gpt-4", "\"gpt-4", "--force", "gpt* AND (summaries"] {
        assert_eq!(home.run(&["memory", "search", query]).succeeds().stdout, NOTE, "{query}");
    }
    for query in ["", " ", "\"", "*"] {
        assert_eq!(home.run(&["memory", "search", query]).succeeds().stdout, "");
    }
}

#[test]
fn weak_matches_are_shown_only_when_asked_for() {
    let (home, query) = (home(), "How does gravity force planets into orbit?");
    home.run(&["memory", "search", query]).succeeds().notes("--closest").never_shows("gpt-4");
    home.run(&["memory", "search", query, "--closest"]).succeeds().prints("gpt-4");
}

#[test]
fn the_budget_comes_from_the_flag_or_the_config() {
    let home = home().config("memory: {maxTokens: 5}");
    home.run(&["memory", "search", "gpt-4"]).succeeds().notes("fits in 5 tokens");
    let found =
        home.run(&["memory", "search", "gpt-4", "--budget", "40", "--json"]).succeeds().json();
    assert_eq!(found["text"], NOTE);
    assert_eq!(found["excerpts"][0]["source"], "memory/2026-01-02.md");
}

#[test]
fn only_a_private_session_may_search() {
    let home = home().config("memory: {shareWith: ['group:family']}");
    let search = |session| home.run(&["memory", "search", "summaries", "--session", session]);
    search("group:work").fails().notes("memory.shareWith").never_shows("gpt-4");
    search("group:family").succeeds().prints("gpt-4");
}

#[test]
fn without_its_model_a_search_goes_on_and_indexing_fails() {
    let home = home().config("memory: {embeddings: local}").env("HF_HUB_OFFLINE", "1");
    let run = home.run(&["memory", "search", "gpt-4"]).succeeds().notes("by words alone");
    assert_eq!(run.stdout, NOTE);
    home.run(&["memory", "index"]).fails().notes("HF_HUB_OFFLINE");
}

#[test]
fn a_mistake_in_the_embeddings_setting_is_named() {
    for setting in ["locl", "{provider: openai}", "{provider: openai, model: m, key: k}"] {
        let home = home().config(&format!("memory:\n  embeddings: {setting}\n"));
        home.run(&["memory", "index"]).fails().notes("{provider: NAME, model: NAME}");
    }
}

#[test]
fn index_counts_the_notes_and_says_how_to_add_meaning() {
    home()
        .run(&["memory", "index"])
        .succeeds()
        .prints("Files: 1. Passages: 2.")
        .notes("embeddings: local");
}
