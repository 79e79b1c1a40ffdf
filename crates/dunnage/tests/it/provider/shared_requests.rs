use std::fs;
use std::path::Path;

use dunnage_core::wire::Dialect;
use serde_json::Value;

use super::{ask, endpoint};
use crate::support::provider::Provider;

#[tokio::test]
#[ignore = "needs the recorded requests in ../shared"]
async fn openclaws_requests_round_trip_and_say_the_same_in_every_dialect() {
    let folder =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/openclaw-requests");
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
        .collect();
    assert!(!paths.is_empty());
    for path in paths {
        let body = fs::read(&path).unwrap();
        let original: Value = serde_json::from_slice(&body).unwrap();
        let own = if original.get("system").is_some() { Dialect::Anthropic } else { Dialect::Chat };
        let request = own.decode_request(body.into()).unwrap();

        let provider = Provider::new();
        let mut said = Vec::new();
        for dialect in Dialect::ALL {
            ask(&endpoint(&provider.url(), dialect), &request).await;
            let received = provider.last();
            assert!(dialect != own || received.body == original, "{}", path.display());
            let texts = ["system", "user", "assistant", "tool"]
                .map(|role| received.text_of(role).replace('\n', ""));
            said.push((texts, received.tool_names(), received.reply_limit()));
        }
        assert!(said.iter().all(|one| *one == said[0]), "{}", path.display());
    }
}
