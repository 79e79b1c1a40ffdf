//! What is written to openclaw.json, with a script in place of OpenClaw's two commands.

use std::os::unix::fs::PermissionsExt;

use super::*;

const ALIASES: &str = "models:
  providers: {local: {baseUrl: 'http://127.0.0.1:9/v1'}}
  aliases:
    small: {provider: local, model: s, contextWindow: 8192, maxTokens: 1024}
";

const TYPED: &str = "// Mine.
{
  meta: {lastTouchedVersion: '2026.9.6'}, // keep
  agents: {
    defaults: {
      model: {primary: 'anthropic/claude-sonnet-4-5'},
      /* the only one */
      models: {
        'anthropic/claude-sonnet-4-5': {alias: 'sonnet'},
      },
    },
  },
  plugins: {
    allow: ['telegram'],
  },
}
";

/// Its config is invalid if it holds the word in the file `refused`.
fn home_with(version: &str) -> Home {
    let script = format!(
        "#!/bin/sh\n[ $1 = --version ] && echo 'OpenClaw {version} (abc)' && exit\n\
         cd $OPENCLAW_STATE_DIR; grep -qsf refused openclaw.json || exit 0\n\
         echo '{{\"issues\": [{{\"path\": \"agents\", \"message\": \"Unrecognized key\"}}]}}'; exit 1\n"
    );
    let home = Home::new().config(ALIASES).file("bin/openclaw.txt", script);
    install_script(&home);
    let path = format!("{}:/usr/bin:/bin", home.path("bin").display());
    home.env("PATH", &path)
}

/// Copied by another process: a file that this one has just written may still be open in a fork.
fn install_script(home: &Home) {
    let mut install = std::process::Command::new("install");
    install.current_dir(home.path("bin")).args(["openclaw.txt", "openclaw"]);
    assert!(install.status().unwrap().success());
}

fn home() -> Home {
    home_with("2026.9.6")
}

fn settings(home: &Home, name: &str) -> Value {
    let tree = jsonc_parser::cst::CstRootNode::parse(&text_of(home, name), &Default::default());
    tree.unwrap().to_serde_value().unwrap()
}

#[test]
fn a_fresh_home_gets_the_plugin_a_key_and_each_alias() {
    let home = home();
    let run = home.run(CONNECT).succeeds().prints("dunnage/small").prints("+ plugins.load.paths");
    let written = settings(&home, "openclaw.json");
    let (entry, provider) =
        (&written["plugins"]["entries"]["dunnage"], &written["models"]["providers"]["dunnage"]);
    assert_eq!(entry["hooks"]["allowConversationAccess"], true);
    assert_eq!(entry["config"]["gateway"]["ownerKey"], provider["apiKey"]);
    run.never_shows(provider["apiKey"].as_str().unwrap());
    assert_eq!(provider["models"][0]["contextWindow"], 128_000);
    assert_eq!(provider["models"][0]["maxTokens"], 1024);
    assert!(written["agents"].is_null() && written["plugins"]["allow"].is_null());
    assert!(home.path("dunnage/openclaw-plugin/index.js").exists());
    let mode = fs::metadata(home.path("openclaw.json")).unwrap().permissions().mode();
    assert_eq!(mode & 0o077, 0);
}

#[test]
fn a_second_run_changes_nothing_and_undo_restores_every_byte() {
    for typed in [TYPED.to_owned(), format!("\u{feff}{}", TYPED.replace('\n', "\r\n"))] {
        let home = home().file("openclaw.json", &typed);
        let outcome = home.run(&[CONNECT, &["--json"]].concat()).succeeds().json();
        assert_eq!(fs::read_to_string(outcome["backups"][0].as_str().unwrap()).unwrap(), typed);
        let connected = text_of(&home, "openclaw.json");
        for kept in ["// Mine.", "// keep", "/* the only one */", "primary: 'anthropic/claude"] {
            assert!(connected.contains(kept), "{connected}");
        }
        home.run(CONNECT).succeeds().prints("Already connected");
        assert_eq!(text_of(&home, "openclaw.json"), connected);
        home.run(UNDO).succeeds().prints("- models.providers.dunnage");
        assert_eq!(text_of(&home, "openclaw.json"), typed);
        assert!(!home.path("dunnage/openclaw-plugin").exists());
        home.run(UNDO).succeeds().prints("nothing to take out");
    }
}

#[test]
fn lists_of_what_is_allowed_are_added_to() {
    let home = home().file("openclaw.json", TYPED);
    home.run(CONNECT).succeeds();
    let written = settings(&home, "openclaw.json");
    assert_eq!(written["plugins"]["allow"], json!(["telegram", "dunnage"]));
    assert_eq!(written["agents"]["defaults"]["models"]["dunnage/*"], json!({}));

    let home =
        self::home().file("openclaw.json", "{agents: {defaults: {modelPolicy: {allow: ['a/b']}}}}");
    home.run(CONNECT).succeeds();
    let policy = &settings(&home, "openclaw.json")["agents"]["defaults"]["modelPolicy"];
    assert_eq!(policy["allow"], json!(["a/b", "dunnage/*"]));
}

#[test]
fn a_provider_that_only_openclaw_can_sign_in_to_stays_direct() {
    let home = home().file("openclaw.json", TYPED);
    home.run(CONNECT).succeeds().prints("sonnet stays direct").never_shows("dunnage/sonnet");
    home.env("ANTHROPIC_API_KEY", "k").run(CONNECT).succeeds().prints("dunnage/sonnet");
}

#[test]
fn undo_keeps_what_was_edited_since() {
    let home = home();
    home.run(CONNECT).succeeds();
    home.write("config.yaml", format!("{ALIASES}    large: {{provider: local, model: l}}\n"));
    home.run(CONNECT).succeeds().prints("dunnage/large");
    let mut edited = settings(&home, "openclaw.json");
    edited["models"]["providers"]["mine"] = json!({"baseUrl": "http://127.0.0.1:9"});
    edited["plugins"]["load"]["paths"].as_array_mut().unwrap().push("/mine".into());
    edited["agents"] = json!({"defaults": {"model": "dunnage/small"}});
    home.write("openclaw.json", edited.to_string());

    home.write("config.yaml", "broken: [");
    home.run(UNDO).succeeds().prints("agents.defaults.model still names dunnage/small");
    let left = json!({
        "plugins": {"load": {"paths": ["/mine"]}},
        "models": {"providers": {"mine": {"baseUrl": "http://127.0.0.1:9"}}},
        "agents": edited["agents"],
    });
    assert_eq!(settings(&home, "openclaw.json"), left);
}

#[test]
fn a_section_is_changed_in_the_file_that_it_is_included_from() {
    let (main, part) =
        ("{plugins: {$include: './parts/p.json5'}}", "{\n  allow: ['a'], // one\n}\n");
    let home = home().file("openclaw.json", main).file("parts/p.json5", part);
    home.run(CONNECT).succeeds();
    assert_eq!(settings(&home, "openclaw.json")["plugins"], json!({"$include": "./parts/p.json5"}));
    assert_eq!(settings(&home, "parts/p.json5")["allow"], json!(["a", "dunnage"]));
    home.run(CONNECT).succeeds().prints("Already connected");
    home.run(UNDO).succeeds();
    assert_eq!(text_of(&home, "parts/p.json5"), part);
}

#[test]
fn the_primary_model_can_be_chosen_through_the_gateway() {
    let primary = "{agents: {defaults: {model: 'dunnage/local/other'}}}";
    home().file("openclaw.json", primary).run(CONNECT).succeeds().prints("dunnage/local/other");
}

#[test]
fn bad_input_is_named_and_nothing_is_written() {
    let cases = [
        (home().env("PATH", "/nowhere"), "{}", "no openclaw on PATH"),
        (home_with("2027.1.1"), "{}", "OpenClaw 2027.1.1, and Dunnage is tested with"),
        (home(), "{\n  a: 1\n  b: 2\n}", "openclaw.json"),
        (home().file("refused", "odd"), "{odd: 1}", "agents: Unrecognized key"),
        (home(), "{plugins: {deny: ['dunnage']}}", "plugins.deny"),
        (home(), "{plugins: {}, plugins: {}}", "`plugins` is written twice"),
        (home().config(""), "{}", "no model is configured"),
    ];
    for (home, typed, message) in cases {
        home.write("openclaw.json", typed);
        home.run(CONNECT).fails().notes(message);
        assert_eq!(text_of(&home, "openclaw.json"), typed);
        assert!(!home.path("dunnage").exists(), "{message}");
    }
}

#[test]
fn a_change_that_openclaw_refuses_is_taken_back() {
    let home = home_with("2027.1.1").file("openclaw.json", TYPED).file("refused", "dunnage");
    home.run(&[CONNECT, &["--allow-untested"]].concat()).fails().notes("its config is as it was");
    assert_eq!(text_of(&home, "openclaw.json"), TYPED);
    assert!(!home.path("dunnage/openclaw-plugin").exists());
}

#[test]
fn comments_within_a_list_outlive_undo() {
    let typed = "{plugins: {allow: ['x' /* work */], load: {paths: [ /* none */ ]}}}";
    let home = home().file("openclaw.json", typed);
    let before = settings(&home, "openclaw.json");
    home.run(CONNECT).succeeds();
    home.run(UNDO).succeeds();
    let left = text_of(&home, "openclaw.json");
    assert!(left.contains("/* work */") && left.contains("/* none */"), "{left}");
    assert_eq!(settings(&home, "openclaw.json"), before);
}

#[test]
fn a_run_that_was_killed_can_be_undone() {
    let home = home().file("openclaw.json", TYPED);
    let script = text_of(&home, "bin/openclaw.txt");
    let killer = "grep -q dunnage openclaw.json && kill -9 $PPID; grep";
    home.write("bin/openclaw.txt", script.replace("grep", killer));
    install_script(&home);
    assert_eq!(home.command(CONNECT).output().unwrap().status.code(), None);
    home.run(UNDO).succeeds().prints("Disconnected");
    assert_eq!(text_of(&home, "openclaw.json"), TYPED);
}

#[test]
fn undo_keeps_a_plugin_that_the_config_still_loads() {
    let home = home();
    home.run(CONNECT).succeeds();
    let mut edited = settings(&home, "openclaw.json");
    home.write("plugins.json", edited["plugins"].to_string());
    edited["plugins"] = json!({"$include": "./plugins.json", "enabled": true});
    home.write("openclaw.json", edited.to_string());
    home.run(UNDO).fails().notes("plugins.load.paths still names");
    assert!(home.path("dunnage/openclaw-plugin/index.js").exists());
}

#[test]
fn a_home_that_was_moved_loses_the_plugins_old_path() {
    let (old, new) = (home(), home());
    old.run(CONNECT).succeeds();
    for name in ["openclaw.json", "dunnage/connected.json"] {
        new.write(name, text_of(&old, name));
    }
    new.run(CONNECT).succeeds().prints("- plugins.load.paths");
    let paths = &settings(&new, "openclaw.json")["plugins"]["load"]["paths"];
    assert_eq!(*paths, json!([new.path("dunnage/openclaw-plugin")]));
    new.run(UNDO).succeeds();
    assert!(!text_of(&new, "openclaw.json").contains("dunnage"));
}
