//! A real team's shared rules, in Chinese, over a conversation of twenty turns.

use std::path::PathBuf;

use dunnage_core::count::Counter;

use super::*;
use crate::support::home::repository;
use crate::support::real::shared;

/// Each message, and the rule that its request must hold.
const TURNS: [(&str, &str); 20] = [
    ("早上好，今天先看看昨天留下的事。", ""),
    ("帮我把这句话翻译成英文：周五见。", ""),
    ("Python 里怎么反转一个列表？", ""),
    ("好的，谢谢。", ""),
    ("什么时候需要写 Checkpoint？", "对话轮次 > 20轮"),
    ("给这个函数起个更短的名字：calculate_total_price", ""),
    ("北京到上海的高铁大概多久？", ""),
    ("写一个匹配邮箱的正则。", ""),
    ("再简单一点。", ""),
    ("发版这种不可逆动作需要用户确认吗？", "必须用户确认"),
    ("明白了。", ""),
    ("推荐一本讲数据库的书。", ""),
    ("这条 SQL 为什么这么慢？", ""),
    ("加个索引试试。", ""),
    ("哪些变更必须经过 Ops 审核？", "所有S类任务的closeout"),
    ("午饭吃什么好？", ""),
    ("把 3.5 小时换算成分钟。", ""),
    ("git 怎么撤销上一次提交？", ""),
    ("写一句生日祝福。", ""),
    ("今天就到这里，再见。", ""),
];

/// The workspace, and the names of its shared files.
fn team() -> (PathBuf, Vec<String>) {
    let team = shared("data/workspaces/chinese-team");
    let files = team.join("shared").read_dir().unwrap();
    let mut names: Vec<_> =
        files.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    (team, names)
}

fn sharing(files: &[String]) -> Value {
    json!({"sharedDir": "shared", "agents": {"*": {"firstTurnFiles": files}}})
}

#[test]
#[ignore = "needs the public workspaces in ../shared"]
fn twenty_turns_spend_at_most_a_third_and_each_rule_is_there_when_needed() {
    let (team, all) = team();
    let three = ["SYSTEM_RULES.md", "TASK_PROTOCOL.md", "OPS_REVIEW_PROTOCOL.md"].map(String::from);
    let count = |text: &str| Counter::o200k().text(text);

    for files in [all, three.into()] {
        let provider = Provider::new();
        let args = ["--workspace", team.to_str().unwrap()];
        let [with, without] = [sharing(&files), json!({})].map(|settings| {
            let home = home(&provider, "contextWindow: 32768", settings);
            converse(&home, &provider, &args, &TURNS.map(|(message, _)| message))
        });
        for ((message, rule), request) in TURNS.iter().zip(&with) {
            assert!(request.text_of("user").contains(rule), "{message}");
        }

        let added = |size: &dyn Fn(&Received) -> usize| -> usize {
            with.iter().zip(&without).map(|(with, without)| size(with) - size(without)).sum()
        };
        // The files, the reminder, and every replay of a quotation.
        let spent = added(&|sent| count(&sent.text_of("system")) + count(&sent.text_of("user")));
        let with_tool = added(&|sent| sent.prompt_tokens);
        let read = |file| std::fs::read_to_string(team.join("shared").join(file)).unwrap();
        let every_turn = TURNS.len() * files.iter().map(|file| count(&read(file))).sum::<usize>();
        println!(
            "{} files: {spent} tokens, {with_tool} with the tool, of {every_turn}",
            files.len()
        );
        assert!(3 * spent <= every_turn);
    }
}

#[test]
#[ignore = "needs the public workspaces in ../shared"]
fn most_questions_get_their_rule_and_most_other_messages_get_nothing() {
    let (team, files) = team();
    let provider = Provider::new();
    let home = home(&provider, "contextWindow: 32768", sharing(&files));
    let cases = std::fs::read_to_string(repository().join("bench/shared-rules.jsonl")).unwrap();
    let (mut found, mut quiet) = (Vec::new(), Vec::new());
    for case in cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let lines = ["/new", "hi", case["message"].as_str().unwrap()];
        let sent = converse(&home, &provider, &["--workspace", team.to_str().unwrap()], &lines);
        let said = sent[1].text_of("user");
        match case["rule"].as_str() {
            Some(rule) => found.push(said.contains(rule)),
            None => quiet.push(!said.contains("<recalled")),
        }
    }
    for (what, outcomes) in [("found", found), ("quiet", quiet)] {
        let right = outcomes.iter().filter(|is_right| **is_right).count();
        println!("{what}: {right} of {}", outcomes.len());
        assert!(5 * right >= 4 * outcomes.len());
    }
}
