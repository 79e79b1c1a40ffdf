//! Agent Profiles: the format, installing, selection, and what reaches the provider.

mod applied;
mod format;
mod gateway;
mod installing;
mod selection;
mod thinking;

use serde_json::Value;

use crate::support::home::Home;

const DIRS: &str = "agentProfiles:\n  dirs: [./profiles]\n";

/// The profile.yaml of `acme/NAME`, in which `rest` begins on line 6.
fn manifest(name: &str, rest: &str) -> String {
    format!(
        "apiVersion: agentprofiles.io/v1\nkind: AgentProfile\nmetadata:\n  namespace: acme\n  name: {name}\n{rest}\n"
    )
}

impl Home {
    fn pack(self, name: &str, rest: &str) -> Self {
        self.file(&format!("profiles/{name}/profile.yaml"), manifest(name, rest))
    }

    /// What the gateway would make of `body`.
    fn inspect(&self, body: &Value) -> Value {
        self.write("request.json", body.to_string());
        let args = ["debug", "context", "--json", "--request", ".openclaw/request.json"];
        self.run(&args).succeeds().json()
    }
}
