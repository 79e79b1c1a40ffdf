use std::collections::HashSet;

use dunnage_core::draft::{Listing, Loss, WayBack};
use dunnage_core::fit::{FitError, Fitting};
use dunnage_core::policy::Selection;
use dunnage_core::report::{Kind, Outcome};
use dunnage_core::skill::Skill;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

#[derive(Clone, Debug)]
struct Case {
    window: usize,
    cap: Option<usize>,
    chars: usize,
    selection: Selection,
    files: Vec<String>,
    tools: usize,
    skills: usize,
    history: Vec<(u8, usize)>,
    question: usize,
}

fn markdown() -> impl Strategy<Value = String> {
    let line = prop_oneof![
        "#{1,3} [A-C]{0,2}\n",
        "(```|---|> |- |\n|<!-- dunnage:keep -->)\n?",
        "(Never|必须|\\PC{0,20}) pay\\.\n",
        (0..300usize).prop_map(prose),
    ];
    vec(line, 0..30).prop_map(|lines| lines.concat())
}

prop_compose! {
    fn case()(
        window in 64..6_000usize,
        cap in proptest::option::weighted(0.2, 10..2_000usize),
        chars in 0..8_000usize,
        selection in prop_oneof![Just(Selection::All), Just(Selection::Auto), Just(Selection::None), Just(Selection::Only(vec!["t1*".to_owned()]))],
        files in vec(markdown(), 0..4),
        (tools, skills) in (0..50usize, 0..30usize),
        history in vec((0..5u8, 0..500usize), 0..20),
        question in 1..400usize,
    ) -> Case {
        Case { window, cap, chars, selection, files, tools, skills, history, question }
    }
}

impl Case {
    fn policy(&self) -> Policy {
        let mut policy = Policy { max_prompt_tokens: self.cap, ..policy(self.window) };
        (policy.tools.value, policy.file_limits.chars_each) = (self.selection.clone(), self.chars);
        policy
    }

    fn draft(&self) -> Draft {
        let messages = self.history.iter().map(|&(kind, size)| match kind {
            0 => Message::user(prose(size + 1)),
            1 => Message::assistant(prose(size + 1)),
            2 => call(&(size % 2).to_string(), "t1", "{}"),
            _ => result(&(size % 2).to_string(), prose(size * 4)),
        });
        let mut draft = draft(
            &self.policy(),
            messages.chain([Message::user(format!("QUESTION {}", prose(self.question)))]).collect(),
        );
        ["SOUL.md", "AGENTS.md", "USER.md"]
            .iter()
            .zip(&self.files)
            .for_each(|(name, text)| draft.add(file(name, text)));
        draft.request.tools =
            (0..self.tools).map(|n| tool(&format!("t{n}"), "Acts. At length.")).collect();
        draft.request.reply_limit = Some(2_000);
        let skills: Vec<Skill> = (0..self.skills)
            .map(|n| Skill {
                name: format!("s{n}"),
                description: prose(20),
                location: "x".to_owned(),
            })
            .collect();
        draft.add(Listing::skills(&skills, None));
        draft.ways_back.push(WayBack {
            tool: tool("back", "Loads."),
            reaches: &[Loss::Sections, Loss::Tools, Loss::History],
        });
        draft
    }
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_result_fits_or_is_a_named_error(case in case()) {
        let (policy, draft) = (case.policy(), case.draft());
        match fit(&draft, &policy, &COUNTER) {
            Ok(fitted) => {
                let sent = Dialect::Chat.decode_request(body(&fitted).to_string().into()).unwrap();
                let tokens = COUNTER.request(&sent).tokens;
                prop_assert!(tokens <= fitted.report.tokens && fitted.report.tokens <= case.window - case.window / 4);
                prop_assert!(tokens + sent.reply_limit.unwrap() <= case.window);
                prop_assert!(fitted.report.fixed_tokens <= case.cap.unwrap_or(usize::MAX));
                prop_assert!(sent.tools.iter().all(|tool| case.selection.allows(&tool.name) || (tool.name == "back" && case.selection != Selection::None)));
                prop_assert!(sent.messages.last().unwrap().content().text().ends_with(&draft.request.messages.last().unwrap().content().text()));
                assert_paired(&body(&fitted));
            }
            Err(error) => {
                prop_assert!(matches!(error, FitError::ContextExceedsWindow(_)));
                let hopeless = case.question + 80 > case.window - case.window / 4 || case.cap.is_some_and(|cap| cap < 20);
                prop_assert!(hopeless, "{error}");
            }
        }
    }

    #[test]
    fn each_input_has_exactly_one_decision(case in case()) {
        let (policy, draft) = (case.policy(), case.draft());
        let Ok(Fitted { report, request, .. }) = fit(&draft, &policy, &COUNTER) else { return Ok(()) };
        let inputs = |kind| report.of_kind(kind).filter(|decision| decision.outcome != Outcome::Added).count();
        let counts = [Kind::File, Kind::Tool, Kind::Skill, Kind::Message].map(inputs);
        prop_assert_eq!(counts, [case.files.len(), case.tools, case.skills, case.history.len() + 1]);
        let names: HashSet<_> = report.decisions.iter().map(|decision| (decision.kind, &decision.name)).collect();
        prop_assert_eq!(names.len(), report.decisions.len());
        prop_assert_eq!(report.of_kind(Kind::Tool).filter(|tool| tool.outcome.is_sent()).count(), request.tools.len());
    }

    #[test]
    fn the_same_input_gives_the_same_bytes(case in case()) {
        let policy = case.policy();
        let bytes = |counter: &Counter| fit(&case.draft(), &policy, counter).map(|fitted| (body(&fitted).to_string(), fitted.report));
        prop_assert_eq!(bytes(&COUNTER), bytes(&Counter::o200k()));
    }

    #[test]
    fn what_its_bytes_show_to_be_untouched_is_so_when_it_is_counted(case in case(), roominess in 1..40_usize) {
        let case = Case { window: case.window * roominess, ..case };
        let (policy, draft) = (case.policy(), case.draft());
        let untouched = |counter| Fitting::new(&draft, &policy, counter).untouched();
        let Some(bounded) = untouched(COUNTER.upper_bound().unwrap()) else { return Ok(()) };
        let counted = fit(&draft, &policy, &COUNTER).unwrap();
        prop_assert!(counted.counted <= bounded.counted);
        prop_assert_eq!((body(&bounded), bounded.epoch), (body(&counted), counted.epoch));
        prop_assert_eq!(untouched(&COUNTER).unwrap().report, counted.report);
    }

    #[test]
    fn sections_cover_their_text_without_gaps(text in markdown()) {
        let outline = Outline::parse(text.as_str());
        let joined: String = outline.sections().iter().map(|section| &text[section.range.clone()]).collect();
        prop_assert_eq!(joined.trim(), text.trim());
    }
}
