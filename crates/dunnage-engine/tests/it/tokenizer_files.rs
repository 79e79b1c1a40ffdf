//! Where an open model's tokenizer comes from.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::sync::mpsc::{Receiver, channel};

use dunnage_engine::config::{Sources, TokenizerSpec};
use dunnage_engine::tokenizer_files::{TokenizerFiles, load};

use crate::home::Home;

/// A server that answers each request by its first line. Gives its address, and what it was sent.
fn serve(answer: impl Fn(&str) -> String + Send + 'static) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (seen, requests)) = (listener.local_addr().unwrap(), channel());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let _ = seen.send(head.join("\n"));
            let reply = answer(&head[0]).replacen("\r\n", "\r\nconnection: close\r\n", 1);
            write!(stream, "HTTP/1.1 {reply}").unwrap();
        }
    });
    (format!("http://{address}"), requests)
}

async fn from_hub(home: &Home, variables: &[(&str, &str)]) -> Result<TokenizerFiles, String> {
    let config = home.config_with(&Sources::default(), variables);
    let files = load(&config, &TokenizerSpec::Hub("org/model".into())).await;
    files.map(Option::unwrap).map_err(|error| error.to_string())
}

#[tokio::test]
async fn a_download_happens_once_and_the_token_stays_with_the_hub() {
    let (storage, storage_saw) = serve(|_| "200 OK\r\n\r\n[1]".into());
    let (hub, hub_saw) = serve(move |request| match request.split(' ').nth(1).unwrap() {
        "/org/model/resolve/main/tokenizer.json" => {
            format!("302 Found\r\nlocation: {storage}\r\n\r\n")
        }
        "/org/model/resolve/main/tokenizer_config.json" => "200 OK\r\n\r\n[2]".into(),
        _ => "404 Not Found\r\n\r\n".into(),
    });
    let home = Home::with(&[]);
    for _ in 0..2 {
        let files =
            from_hub(&home, &[("HF_ENDPOINT", &hub), ("HF_TOKEN", "hf_key")]).await.unwrap();
        assert_eq!(files.tokenizer_json, b"[1]");
        assert_eq!((files.config_json.as_deref(), files.chat_template), (Some("[2]"), None));
    }
    assert_eq!(hub_saw.try_iter().filter(|head| head.contains("Bearer hf_key")).count(), 3);
    assert!(!storage_saw.recv().unwrap().contains("hf_key"));
    assert_eq!(home.path("dunnage").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[tokio::test]
async fn a_bad_answer_is_named_and_not_kept() {
    let home = Home::with(&[]);
    for (reply, message) in [("200 OK\r\n\r\n<html>", "not JSON"), ("401 No\r\n\r\n", "HF_TOKEN")] {
        let (hub, _) = serve(|_| reply.into());
        let error = from_hub(&home, &[("HF_ENDPOINT", &hub)]).await.err().unwrap();
        assert!(error.contains(message), "{error}");
    }
    let error = from_hub(&home, &[("HF_HUB_OFFLINE", "1")]).await.err().unwrap();
    assert_eq!(error, "org/model has not been downloaded, and HF_HUB_OFFLINE is set");
}

#[tokio::test]
async fn the_shared_cache_spares_a_download() {
    let (hub, hub_saw) = serve(|_| "500 No\r\n\r\n".into());
    let home = Home::with(&[]);
    let cache = "../.cache/huggingface/hub/models--org--model";
    home.write(&format!("{cache}/refs/main"), "abc");
    home.write(&format!("{cache}/snapshots/abc/tokenizer.json"), "[1]");
    home.write(&format!("{cache}/snapshots/abc/chat_template.jinja"), "T");
    let files = from_hub(&home, &[("HF_ENDPOINT", &hub)]).await.unwrap();
    assert_eq!((files.chat_template.as_deref(), hub_saw.try_iter().count()), (Some("T"), 0));
}
