use super::*;

fn names(text: &str) -> Vec<String> {
    Outline::parse(text).sections.into_iter().map(|section| section.name).collect()
}

fn rules(text: &str) -> Vec<&str> {
    let sections = Outline::parse(text).sections;
    sections.into_iter().flat_map(|section| section.rules).map(|rule| text[rule].trim()).collect()
}

#[test]
fn a_hash_in_code_a_quote_or_front_matter_is_no_heading() {
    let text = "---\ntitle: x\n---\n# One\n```sh\n# comment\n```\n> # quoted\n\n## `Two`\n";
    assert_eq!(names(text), ["opening", "One", "Two"]);
}

#[test]
fn sections_with_the_same_heading_get_different_names() {
    assert_eq!(names("# A\n# A\n# A (2)\n"), ["A", "A (2)", "A (2) (2)"]);
}

#[test]
fn a_section_is_found_with_those_under_it_however_it_is_typed() {
    let outline =
        Outline::parse("# Top\n## Red lines of old\n## 🚫 Red Lines\n### Money\n## Style\n");
    assert_eq!(outline.find("red lines"), Some(2..4));
    assert_eq!(outline.find("of old"), Some(1..2));
    assert_eq!(outline.find("Blue"), None);
}

#[test]
fn a_keep_mark_covers_its_section_and_those_under_it() {
    let outline =
        Outline::parse("# A\n## B <!-- dunnage:keep -->\n### C\n## D\n`<!-- dunnage:keep -->`\n");
    let kept: Vec<_> = outline.sections.iter().map(|section| section.marked_keep).collect();
    assert_eq!(kept, [false, true, true, false]);
}

#[test]
fn rules_are_found_in_three_languages_but_not_in_code() {
    let text = "# A\n- Tea is nice.\n- **Never** pay twice.\n\n天气很好。\n\n发布前必须确认。\n\n鍵を共有してはいけない。\n\n```\nnever()\n```\n";
    assert_eq!(
        rules(text),
        ["- **Never** pay twice.", "发布前必须确认。", "鍵を共有してはいけない。"]
    );
}

#[test]
fn a_quoted_rule_is_no_rule() {
    assert_eq!(
        rules("- They may say \"don't ask\".\n- Say \"hi\", but never twice.\n"),
        ["- Say \"hi\", but never twice."]
    );
}

#[test]
fn a_rule_brings_the_list_that_it_introduces() {
    assert_eq!(
        rules("Never touch:\n- the ledger\n- the keys\n\nFine:\n- tea\n"),
        ["Never touch:", "- the ledger", "- the keys"]
    );
}

#[test]
fn a_rule_in_a_long_paragraph_is_kept_as_its_sentence() {
    let filler = "The garden has soil. ".repeat(30);
    let text = format!("{filler}You must sign\nevery reply. {filler}");
    assert_eq!(rules(&text), ["You must sign\nevery reply."]);
}

#[test]
fn a_long_text_without_headings_is_divided_between_lines() {
    let text = "A line about the garden and its soil\n".repeat(300);
    let outline = Outline::parse(text.as_str());
    assert!(outline.sections.len() > 5);
    let parts: Vec<_> =
        outline.sections.iter().map(|section| &text[section.range.clone()]).collect();
    assert!(parts.iter().all(|part| part.starts_with("A line")));
    assert_eq!(parts.concat(), text);
}

#[test]
fn one_long_line_or_fence_is_divided_and_each_rule_stays_with_its_part() {
    let (half, rule) = ("The garden has soil. ".repeat(500), "Never delete prod. ");
    let line = format!("{half}{rule}{half}");
    for text in [format!("```\n{}\n```\n", line.replace(". ", ".\n")), line, "x".repeat(20_000)] {
        let outline = Outline::parse(text.as_str());
        assert!(outline.sections.iter().all(|section| section.range.len() < 2 * PART_SIZE));
        for section in &outline.sections {
            assert_eq!(outline.text_of(section).contains("Never"), !section.rules.is_empty());
        }
    }
}

#[test]
fn a_rule_brings_the_command_that_it_forbids() {
    assert_eq!(
        rules("Never run this:\n\n```\nrm -r db\n```\n\n```\nls\n```\n"),
        ["Never run this:", "```\nrm -r db\n```"]
    );
}

#[test]
fn sentences_end_at_stops_but_not_inside_names() {
    let text = "See a.md, e.g. this. \"Done?\" Yes! 好。行";
    let found: Vec<_> = sentences(text).into_iter().map(|span| text[span].trim()).collect();
    assert_eq!(found, ["See a.md, e.g. this.", "\"Done?\"", "Yes!", "好。", "行"]);
}

#[test]
fn any_line_end_gives_the_same_sections_and_rules() {
    for end in ["\n", "\r\n", "\r"] {
        let text = "# A\nNever pay.\n# B\nTea.\n".replace('\n', end);
        let outline = Outline::parse(text.as_str());
        assert_eq!(outline.text_of(&outline.sections[1]), format!("# B{end}Tea.{end}"));
        assert_eq!(text[outline.sections[0].rules[0].clone()], format!("Never pay.{end}"));
    }
}
