//! Who is talking: the agent, and the conversation that a key names.

use std::fmt;

pub const MAIN_AGENT: &str = "main";
const MAIN_SESSION: &str = "main";

/// One conversation of one agent.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SessionKey {
    agent: String,
    name: String,
}

/// Whether a session may reach the owner's memory and change the workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Privacy {
    Private,
    Shared,
}

#[derive(Debug, thiserror::Error)]
pub enum SessionKeyError {
    #[error("{0:?} is not a session key: use main, group:ID, isolated:ID or agent:AGENT:KEY")]
    Malformed(String),
    #[error("{0:?} is not an agent id: use letters, digits, '-' and '_'")]
    BadAgent(String),
    #[error("the session key names the agent '{in_key}', but the agent asked for is '{asked}'")]
    TwoAgents { in_key: String, asked: String },
}

impl SessionKey {
    /// Reads `main`, `group:ID`, `isolated:ID` or OpenClaw's `agent:AGENT:KEY`. Without a key it
    /// is the main session, and without an agent the main agent's.
    pub fn parse(key: Option<&str>, agent: Option<&str>) -> Result<Self, SessionKeyError> {
        let key = key.unwrap_or(MAIN_SESSION).trim();
        let malformed = || SessionKeyError::Malformed(key.to_owned());
        let (in_key, name) = match key.strip_prefix("agent:") {
            Some(rest) => rest
                .split_once(':')
                .map(|(agent, name)| (Some(agent), name))
                .ok_or_else(malformed)?,
            None => (None, key),
        };
        if name.is_empty() || name.ends_with(':') || name.contains(char::is_control) {
            return Err(malformed());
        }
        if let (Some(in_key), Some(asked)) = (in_key, agent)
            && !in_key.eq_ignore_ascii_case(asked)
        {
            return Err(SessionKeyError::TwoAgents {
                in_key: in_key.to_owned(),
                asked: asked.to_owned(),
            });
        }
        // An agent id becomes a folder name, so it can hold nothing that leads out of one.
        let agent = in_key.or(agent).unwrap_or(MAIN_AGENT);
        if agent.is_empty() || !agent.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_') {
            return Err(SessionKeyError::BadAgent(agent.to_owned()));
        }
        Ok(Self { agent: agent.to_lowercase(), name: name.to_owned() })
    }

    pub fn agent(&self) -> &str {
        &self.agent
    }

    /// Private for the main session, and for those that `memory.shareWith` lists. Whether the
    /// caller is the owner is for the door to check first.
    pub(crate) fn privacy(&self, share_with: &[String]) -> Privacy {
        let listed =
            |key: &String| Self::parse(Some(key), Some(&self.agent)).is_ok_and(|key| key == *self);
        if self.name == MAIN_SESSION || share_with.iter().any(listed) {
            Privacy::Private
        } else {
            Privacy::Shared
        }
    }
}

impl Default for SessionKey {
    fn default() -> Self {
        Self { agent: MAIN_AGENT.to_owned(), name: MAIN_SESSION.to_owned() }
    }
}

/// The one spelling of the key, which [`SessionKey::parse`] reads back.
impl fmt::Display for SessionKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.agent == MAIN_AGENT && !self.name.starts_with("agent:") {
            f.write_str(&self.name)
        } else {
            write!(f, "agent:{}:{}", self.agent, self.name)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(text: &str) -> SessionKey {
        SessionKey::parse(Some(text), None).unwrap()
    }

    #[test]
    fn both_spellings_name_one_session() {
        assert_eq!(key("agent:main:main"), SessionKey::default());
        assert_eq!(
            SessionKey::parse(Some("group:7"), Some("Ops")).unwrap().to_string(),
            "agent:ops:group:7"
        );
    }

    #[test]
    fn only_main_and_listed_sessions_are_private() {
        let share_with = ["group:family".to_owned()];
        assert_eq!(key("agent:ops:main").privacy(&share_with), Privacy::Private);
        assert_eq!(key("group:family").privacy(&share_with), Privacy::Private);
        assert_eq!(key("group:main").privacy(&share_with), Privacy::Shared);
    }

    #[test]
    fn an_agent_id_cannot_lead_out_of_a_folder() {
        assert!(matches!(SessionKey::parse(None, Some("../x")), Err(SessionKeyError::BadAgent(_))));
        assert!(matches!(
            SessionKey::parse(Some("agent:a/b:main"), None),
            Err(SessionKeyError::BadAgent(_))
        ));
    }
}
