use std::sync::Mutex;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::post;
use dunnage_engine::memory::likeness;
use serde_json::{Value, json};

use super::*;

/// An endpoint whose model knows one subject, and the texts that it was sent.
async fn endpoint(status: StatusCode) -> (Home, Arc<Mutex<Vec<String>>>) {
    let sent = Arc::<Mutex<Vec<String>>>::default();
    let record = sent.clone();
    let embed = move |body: String| async move {
        let request: Value = serde_json::from_str(&body).unwrap();
        let texts: Vec<String> = serde_json::from_value(request["input"].clone()).unwrap();
        let item = |(index, text): (usize, &String)| {
            let is_canine = text.contains("beagle") || text.contains("dog");
            json!({"index": index, "embedding": if is_canine { [1.0, 0.0] } else { [0.0, 1.0] }})
        };
        let data: Vec<Value> = texts.iter().enumerate().rev().map(item).collect();
        record.lock().unwrap().extend(texts);
        (status, json!({"data": data, "note": "sk-secret"}).to_string())
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let router = Router::new().route("/v1/embeddings", post(embed));
    tokio::spawn(async { axum::serve(listener, router).await });
    let home = home(&format!(
        "models: {{providers: {{own: {{baseUrl: 'http://{address}/v1', apiKey: sk-secret}}}}}}\n\
         memory: {{embeddings: {{provider: own, model: small}}}}\n"
    ));
    home.write("memory/a.md", "- The beagle is called Biscuit.\n- Rent is 900.\n");
    (home, sent)
}

#[tokio::test]
async fn a_search_does_not_wait_for_vectors_and_later_ones_use_them() {
    let (home, _) = endpoint(StatusCode::OK).await;
    let memory = open(&home);
    let first = recall(&memory, "rent").await;
    assert!(first.recalled.text.contains("900") && first.warnings[0].contains("not embedded yet"));
    while memory.status().await.unembedded > 0 {
        tokio::task::yield_now().await;
    }
    assert_eq!(text(&memory, "my dog").await, "[memory/a.md]\n- The beagle is called Biscuit.\n");
}

#[tokio::test]
async fn only_new_passages_are_embedded_after_an_edit_a_rename_or_a_restart() {
    let (home, sent) = endpoint(StatusCode::OK).await;
    open(&home).embed(&|_| {}).await.unwrap();
    sent.lock().unwrap().clear();
    home.write("memory/a.md", "- Tea.\n- The beagle is called Biscuit.\n");
    open(&home).embed(&|_| {}).await.unwrap();
    fs::rename(home.path("memory/a.md"), home.path("memory/b.md")).unwrap();
    open(&home).embed(&|_| {}).await.unwrap();
    assert_eq!(*sent.lock().unwrap(), ["- Tea."]);
    assert_eq!(
        text(&open(&home), "my dog").await,
        "[memory/b.md]\n- The beagle is called Biscuit.\n"
    );
}

#[tokio::test]
async fn when_the_embedder_fails_words_still_find_and_it_is_left_alone() {
    let (home, sent) = endpoint(StatusCode::UNAUTHORIZED).await;
    let memory = open(&home);
    memory.embed(&|_| {}).await.unwrap_err();
    sent.lock().unwrap().clear();
    let found = recall(&memory, "rent").await;
    assert!(found.recalled.text.contains("900"));
    assert!(found.warnings[0].contains("401") && !found.warnings[0].contains("sk-secret"));
    assert!(sent.lock().unwrap().is_empty());
}

#[tokio::test]
async fn descriptions_are_compared_by_meaning_and_embedded_once() {
    let (home, sent) = endpoint(StatusCode::OK).await;
    let texts = ["pay the rent", "groom a beagle"].map(str::to_owned);
    for _ in 0..2 {
        let found = likeness(&embedder(&home).unwrap(), "wash my dog", &texts).await.unwrap();
        assert!(found[0] < 0.01 && found[1] > 0.99);
    }
    assert_eq!(sent.lock().unwrap().iter().filter(|text| **text == texts[1]).count(), 1);
}
