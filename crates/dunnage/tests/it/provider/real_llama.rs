use dunnage_core::request::{Message, Request};
use dunnage_core::wire::Dialect;
use serde_json::json;

use super::{ask, endpoint, from_client, question, read, relay, stages, ways};
use crate::support::real::Server;

#[tokio::test]
#[ignore = "needs llama.cpp"]
async fn llama_server_gives_one_answer_through_every_pair_of_dialects() {
    let server = Server::llama(512, &[]);
    let url = format!("{}/v1", server.url);
    let mut request = Request { tools: Vec::new(), reply_limit: Some(6), ..question(true) };
    request.messages.extend([
        Message::assistant("A list of cities."),
        Message::user("Name the capital of France."),
    ]);
    request.rest.insert("temperature".into(), json!(0).into());
    let expected = ask(&endpoint(&url, Dialect::Chat), &request).await;
    assert!(!expected.content.text().is_empty());
    for (client, stream) in ways() {
        for dialect in Dialect::ALL {
            let request = from_client(client, &Request { stream, ..request.clone() });
            let sent = relay(&endpoint(&url, dialect), &request, stages::both()).await;
            let reply = read(client, &sent).unwrap();
            assert_eq!(
                reply.content.text(),
                expected.content.text(),
                "{client} from {dialect}: {sent}"
            );
            assert_eq!(
                reply.usage.unwrap().input,
                expected.usage.unwrap().input,
                "{client} from {dialect}: {sent}"
            );
        }
    }
}
