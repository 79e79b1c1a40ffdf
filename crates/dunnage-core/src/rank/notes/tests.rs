use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const FACTS: &str = "# Facts\n- Allergic to penicillin.\n- The printer takes one type of file.\n- Thanks go to the plumber, whose fix works.\n- Rent is 900 euros.\n";

fn count(text: &str) -> usize {
    text.len().div_ceil(4)
}

fn search(query: &str) -> Search<'_> {
    Search::new(query, 500, &count)
}

fn notes(texts: &[(&str, &str)]) -> Notes {
    texts.iter().copied().collect()
}

fn recall(texts: &[(&str, &str)], query: &str) -> String {
    notes(texts).recall(&search(query)).text
}

fn units(text: &str) -> Vec<&str> {
    Note::new("", text).units.iter().map(|unit| &text[unit.range()]).collect()
}

#[test]
fn units_are_lines_items_and_code_but_a_wrapped_sentence_stays_whole() {
    let text = "# A\nOne.\nTwo is\nwrapped.\n\n- three\n  and more\n\n<!-- hidden -->\n\n```\n# four\n\nfive\n```\n## Six\n";
    assert_eq!(
        units(text),
        ["One.", "Two is\nwrapped.", "- three\n  and more", "```\n# four\n\nfive\n```", "## Six"]
    );
}

#[test]
fn a_long_paragraph_is_divided_between_sentences() {
    let text = "The garden has soil. ".repeat(100);
    let units = units(&text);
    assert!(units.len() > 2 && units.iter().all(|unit| unit.ends_with("soil.")));
}

#[test]
fn a_fact_comes_alone_under_its_source_and_heading() {
    assert_eq!(
        recall(&[("MEMORY.md", FACTS)], "What am I allergic to?"),
        "[MEMORY.md > Facts]\n- Allergic to penicillin.\n"
    );
}

#[test]
fn a_row_brings_its_table_head_and_a_lead_in_its_code() {
    let text = "| Host | Port |\n|---|---|\n| attic | 22 |\n| pantry | 80 |\n\nRoll back with:\n```\nundo\n```\n";
    assert_eq!(
        recall(&[("a", text)], "pantry"),
        "[a]\n| Host | Port |\n|---|---|\n| pantry | 80 |\n"
    );
    assert_eq!(recall(&[("a", text)], "roll back"), "[a]\nRoll back with:\n```\nundo\n```\n");
}

#[test]
fn an_answer_is_found_by_the_question_before_it() {
    let chat = "owner: Which harbour did you sail from?\nguest: Falmouth, at dawn.\n";
    assert!(recall(&[("chat", chat)], "harbour").contains("Falmouth"));
}

#[test]
fn small_talk_and_a_shared_common_word_recall_nothing() {
    for message in [
        "",
        "hi",
        "Thanks, that works!",
        "What is my blood type?",
        "Read the file and sort its columns",
    ] {
        assert_eq!(recall(&[("MEMORY.md", FACTS)], message), "", "{message}");
    }
}

#[test]
fn less_is_asked_of_a_match_when_the_writer_speaks_of_themselves() {
    assert!(recall(&[("a", FACTS)], "The doctor put me on penicillin").contains("Allergic"));
    assert_eq!(recall(&[("a", FACTS)], "The doctor put them on penicillin"), "");
}

#[test]
fn an_explicit_search_gives_the_closest_unless_nothing_matches() {
    let find =
        |query| notes(&[("a", FACTS)]).recall(&Search { explicit: true, ..search(query) }).text;
    assert!(find("blood type").contains("printer"));
    assert_eq!(find("zeppelin"), "");
}

#[test]
fn a_question_after_a_long_paste_is_heard() {
    let log: String = (0..5_000).map(|line| format!("Worker {line} exited. ")).collect();
    assert!(
        recall(&[("a", FACTS)], &format!("{log}Am I allergic to penicillin?")).contains("Allergic")
    );
}

#[test]
fn the_newer_of_two_facts_leads() {
    let old = "- The staging database listens on port 5433.\n";
    let new = "- Moved staging to 6543, behind the new connection pool.\n";
    let in_one_list = format!("{old}{new}");
    let dated_lines = "- 2026-01-01: staging database port 5433\n- 2026-05-01: the port of the staging database is 6543 on every host\n";
    let layouts: [&[_]; 4] = [
        &[("2026-01-01.md", old), ("2026-05-01.md", new)],
        &[("MEMORY.md", old), ("2026-05-01.md", new)],
        &[("MEMORY.md", &in_one_list)],
        &[("MEMORY.md", dated_lines)],
    ];
    for texts in layouts {
        let text = recall(texts, "Which port is the staging database on?");
        assert!(text.find("6543").unwrap() < text.find("5433").unwrap(), "{text}");
    }
}

#[test]
fn a_day_is_found_by_its_date_or_as_yesterday() {
    let notes =
        notes(&[("2026-02-28.md", "- Pruned the fig.\n"), ("2026-02-10.md", "- Sowed peas.\n")]);
    for query in ["What did I do on 28 February?", "What did I do yesterday?"] {
        let today = Some(jiff::civil::date(2026, 3, 1));
        assert_eq!(
            notes.recall(&Search { today, ..search(query) }).text,
            "[2026-02-28.md]\n- Pruned the fig.\n"
        );
    }
}

#[test]
fn chinese_and_japanese_notes_are_recalled() {
    let texts = [("a", "- 备用钥匙放在信箱里。\n- 母の誕生日は五月三日です。\n")];
    assert_eq!(recall(&texts, "钥匙在哪里？"), "[a]\n- 备用钥匙放在信箱里。\n");
    assert_eq!(recall(&texts, "母の誕生日はいつ？"), "[a]\n- 母の誕生日は五月三日です。\n");
    assert_eq!(recall(&texts, "いいですね"), "");
}

#[test]
fn what_the_request_holds_is_not_repeated_nor_replaced_by_something_weaker() {
    let notes = notes(&[("MEMORY.md", FACTS), ("other", "- The museum costs 9 euros.\n")]);
    let held = |excerpt: &Excerpt| excerpt.source == "MEMORY.md";
    assert_eq!(
        notes.recall(&Search { held: &held, ..search("Is the rent still 900 euros?") }),
        Recalled::default()
    );
}

#[test]
fn meaning_alone_can_make_a_unit_relevant() {
    struct Embedded((Note, String));
    impl Source for Embedded {
        fn note(&self) -> &Note {
            self.0.note()
        }
        fn text(&self) -> Option<Cow<'_, str>> {
            self.0.text()
        }
        fn likeness(&self) -> &[f32] {
            &[0.6, 0.1, 0.0, 0.1]
        }
    }
    let source = Embedded((Note::new("a", FACTS), FACTS.to_owned()));
    assert_eq!(
        search("Which antibiotics are unsafe?").run(&[source]).text,
        "[a > Facts]\n- Allergic to penicillin.\n"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_quoted_exactly_and_within_the_budget(
        text in "(tea|fig|茶|é|2026-01-02|: |[-#>|`*?. \n]|\n- |\n  - |\n---\n|\n\\|-\\|\n){0,120}",
        query in "(tea|fig|茶|é|1 May|[\"*( -]){0,5}",
        budget in 0..60_usize,
    ) {
        let recalled = notes(&[("a.md", &text)]).recall(&Search { budget, explicit: true, ..search(&query) });
        prop_assert!(count(&recalled.text) <= budget);
        for excerpt in recalled.excerpts {
            prop_assert_eq!(&text[excerpt.range], excerpt.text);
        }
    }
}
