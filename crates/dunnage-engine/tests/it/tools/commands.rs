use dunnage_engine::tools::definitions;
use serde_json::json;

use super::Machine;

const TOOLS: &str = r#"
tools:
  echo:
    parameters: {type: object, properties: {city: {type: string}}, required: [city]}
    command: [sh, -c, 'echo noise >&2; echo "$PROXY_KEY"; cat']
  broken: {command: [sh, -c, 'echo no route >&2; exit 3']}
  missing: {command: [./missing.sh]}
  described: {description: Has no command}
  read_file: {description: Described again}
"#;

#[test]
fn built_in_tools_come_first_and_once() {
    let tools = definitions(&Machine::new(TOOLS, &[]).config());
    let names: Vec<_> = tools.iter().map(|tool| tool.name.as_str()).collect();
    assert_eq!(
        names,
        ["bash", "read_file", "write_file", "echo", "broken", "missing", "described"]
    );
}

#[tokio::test]
async fn arguments_arrive_as_json_and_stay_text() {
    let machine = Machine::new(TOOLS, &[]);
    let arguments = json!({"city": "$(echo x); '北京'"});
    let output = machine.tools("main").call("echo", &arguments).await;
    assert_eq!(output.unwrap(), format!("sk-hidden\n{arguments}"));
}

#[tokio::test]
async fn a_failure_is_told_to_the_model() {
    let machine = Machine::new(TOOLS, &[]);
    let tools = machine.tools("main");
    let unread = json!({"text": "x".repeat(1 << 20)});
    for (tool, reason) in [
        ("echo", "missing field `city`"),
        ("broken", "no route\n[Failed with exit status: 3.]"),
        ("missing", "missing.sh: No such file"),
        ("described", "no command"),
    ] {
        let error = tools.call(tool, &unread).await.unwrap_err();
        assert!(error.contains(reason), "{error}");
    }
}
