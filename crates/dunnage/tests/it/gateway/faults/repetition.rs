//! A megabyte of one character, or of one short line, wherever text can come in. Work that grew
//! with the square of the size would take minutes, and so meets the cap.

use super::*;

const CHARACTERS: [&str; 7] = [" ", "#", "<", "\"", "\n", "字", "a"];

fn megabyte(unit: &str) -> String {
    unit.repeat(MIB / unit.len())
}

/// Past the start of a sentence and of a rule, which is where a scanner looks ahead.
fn amid_words(unit: &str) -> String {
    format!("Never flood the bed.{}then water it.", megabyte(unit))
}

fn assert_fitted(case: &str, earlier: &[(&str, &str)]) {
    let provider = Provider::new().window(4096);
    let home = home(&provider, CHAT, "contextWindow: 4096").capped();
    let mut body = with(hello(), json!({"messages": []}));
    earlier.iter().for_each(|(role, text)| say(&mut body, role, text));
    say(&mut body, "user", "When is the bed watered?");
    let reply = Gateway::start(&home).post(COMPLETIONS, &body).try_send();
    reply.unwrap_or_else(|| panic!("{case:?} met the cap")).ok();
}

#[test]
#[ignore = "counts megabytes"]
fn in_a_message() {
    for unit in CHARACTERS {
        assert_fitted(unit, &[("user", &amid_words(unit)), ("assistant", "Noted.")]);
    }
}

#[test]
#[ignore = "counts megabytes"]
fn in_a_system_prompt() {
    for unit in CHARACTERS {
        assert_fitted(unit, &[("system", &amid_words(unit))]);
    }
}

#[test]
#[ignore = "counts megabytes"]
fn as_the_sections_files_and_skills_of_a_prompt() {
    let numbered = |line: &str| {
        (0..MIB / (line.len() + 4)).map(|n| line.replace('@', &n.to_string())).collect::<String>()
    };
    let skills = numbered("<skill><name>s@</name><description>Waters</description></skill>\n");
    let mark = "openclaw:attempt:STABLE -->";
    let openclaws = [
        ("sections", megabyte("## Bed\nWater it at dawn.\n")),
        ("files", format!("# Project Context\n{}", numbered("## /w/@.md\nWater it at dawn.\n"))),
        (
            "rules",
            format!("# Project Context\n## /w/SOUL.md\n{}", numbered("## @\nNever flood it.\n")),
        ),
        ("skills", format!("## Skills\n<available_skills>\n{skills}</available_skills>")),
    ];
    for (name, text) in openclaws {
        assert_fitted(name, &[("system", &format!("<!-- {mark}\n{text}\n<!-- /{mark}"))]);
    }
    assert_fitted("headings", &[("system", &megabyte("## Bed\nWater it at dawn.\n"))]);
}

#[test]
#[ignore = "counts megabytes"]
fn in_a_file_a_skill_and_a_note() {
    for unit in CHARACTERS {
        let text = amid_words(unit);
        let home = home(&Provider::new(), CHAT, "contextWindow: 4096")
            .capped()
            .file("workspace/AGENTS.md", &text)
            .file("workspace/memory/beds.md", &text)
            .file("workspace/skills/beds/SKILL.md", format!("---\ndescription: {text}\n---\n"));
        let run =
            home.run(&["debug", "context", "--json", "--message", "When is the bed watered?"]);
        assert_eq!(run.code, Some(0), "{unit:?}: {}", run.stderr);
        assert!(run.json()["tokens"].as_u64().unwrap() < 4096);
    }
}

#[test]
#[ignore = "scans megabytes"]
fn in_a_reply() {
    let provider = Provider::new().respond(|request| {
        let text = megabyte(request.body["user"].as_str().unwrap());
        let frame = |delta, finish: Option<&str>| {
            let choice = json!({"index": 0, "delta": delta, "finish_reason": finish});
            format!("data: {}\n\n", json!({"choices": [choice]}))
        };
        let characters: Vec<char> = text.chars().collect();
        let pieces = characters.chunks(256).map(String::from_iter);
        let frames: String = pieces.map(|piece| frame(json!({"content": piece}), None)).collect();
        Says::raw(200, frames + &frame(json!({}), Some("stop")))
    });
    let home = home(&provider, CHAT, "contextProfile: {tools: false}").capped();
    for unit in CHARACTERS.into_iter().chain(["{", "[", "`"]) {
        let gateway = Gateway::start(&home);
        let reply = send(&gateway, CHAT, &with(hello(), json!({"stream": true, "user": unit})));
        assert!(heard(CHAT, &reply).unwrap().text() == megabyte(unit), "{unit:?}");
    }
}
