//! A provider on loopback that speaks all three dialects and refuses what real ones refuse.
//!
//! It shares no code with Dunnage's own dialects, so that the two cannot agree on a mistake.
//!
//! ```ignore
//! let provider = Provider::new().window(8192).script([Says::call("read", json!({})), Says::text("Done.")]);
//! // Point an alias at `provider.url()`, run Dunnage, then look at `provider.requests()`.
//! ```

mod received;
mod render;
mod rules;
mod says;

use std::collections::HashMap;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::response::Response;
pub(crate) use received::{Api, Received};
use rules::Rules;
pub(crate) use says::Says;
use says::{Delivery, Outcome};
use serde_json::Value;
use tokio::sync::oneshot;

/// Serves from its own thread until it is dropped. With nothing set, it says "OK" to any request
/// that is well-formed.
pub(crate) struct Provider {
    address: SocketAddr,
    shared: Shared,
    _stop: oneshot::Sender<()>,
}

type Shared = Arc<Mutex<Books>>;

struct Books {
    rules: Rules,
    respond: Box<dyn FnMut(&Received) -> Says + Send>,
    requests: Vec<Arc<Received>>,
    hang_ups: usize,
    /// Paths outside the dialects: what each answers, and the bodies that it was sent.
    beside: HashMap<String, (Value, Vec<Value>)>,
}

impl Provider {
    pub(crate) fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = listener.local_addr().unwrap();
        let respond = Box::new(|_: &Received| Says::text("OK"));
        let books = Books {
            rules: Rules::default(),
            respond,
            requests: Vec::new(),
            hang_ups: 0,
            beside: HashMap::new(),
        };
        let shared = Arc::new(Mutex::new(books));
        let router = Router::new().fallback(handle).with_state(shared.clone());
        let (stop, stopped) = oneshot::channel();
        std::thread::spawn(move || {
            let runtime =
                tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                tokio::spawn(axum::serve(listener, router).into_future());
                let _ = stopped.await;
            });
        });
        Self { address, shared, _stop: stop }
    }

    /// Refuses a request whose prompt and reply limit together take more o200k tokens than this.
    pub(crate) fn window(self, tokens: usize) -> Self {
        self.books().rules.window = Some(tokens);
        self
    }

    /// Refuses tools, and calls in the history.
    pub(crate) fn chat_only(self) -> Self {
        self.books().rules.is_chat_only = true;
        self
    }

    /// Refuses two user messages in a row, as Gemma's and Mistral's templates do.
    pub(crate) fn alternating(self) -> Self {
        self.books().rules.must_alternate = true;
        self
    }

    /// Decides the answer to each request that is not refused.
    pub(crate) fn respond(self, respond: impl FnMut(&Received) -> Says + Send + 'static) -> Self {
        self.books().respond = Box::new(respond);
        self
    }

    /// Gives these answers in order, and an error after the last.
    pub(crate) fn script(self, answers: impl IntoIterator<Item = Says>) -> Self {
        let mut answers = Vec::from_iter(answers).into_iter();
        self.respond(move |_| {
            answers.next().unwrap_or_else(|| Says::error(500, "The script has ended."))
        })
    }

    /// Gives this answer on a path that is no dialect's.
    pub(crate) fn beside(self, path: &str, answer: Value) -> Self {
        self.books().beside.insert(path.to_owned(), (answer, Vec::new()));
        self
    }

    /// The bodies that such a path was sent.
    pub(crate) fn sent_to(&self, path: &str) -> Vec<Value> {
        self.books().beside[path].1.clone()
    }

    /// The base URL, for any dialect.
    pub(crate) fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// Every request so far, the refused ones included.
    pub(crate) fn requests(&self) -> Vec<Arc<Received>> {
        self.books().requests.clone()
    }

    pub(crate) fn last(&self) -> Arc<Received> {
        self.books().requests.last().expect("a request").clone()
    }

    /// Why requests were refused by the rules.
    pub(crate) fn rejections(&self) -> Vec<String> {
        self.books().requests.iter().filter_map(|request| request.rejection.clone()).collect()
    }

    /// How many replies were cancelled before they were all sent.
    pub(crate) fn hang_ups(&self) -> usize {
        self.books().hang_ups
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.shared.lock().unwrap()
    }
}

async fn handle(State(shared): State<Shared>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap();
    if let Some((answer, sent)) = shared.lock().unwrap().beside.get_mut(head.uri.path()) {
        sent.push(serde_json::from_slice(&body).unwrap_or_default());
        return Response::new(answer.to_string().into());
    }
    let Some(api) = Api::at(head.uri.path()) else {
        return Response::builder().status(404).body("Not Found".into()).unwrap();
    };
    let mut request = Received::read(api, head.headers, body);
    let (request, says, number) = {
        let mut books = shared.lock().unwrap();
        request.prompt_tokens = books.rules.count(&request);
        request.rejection = books.rules.check(&request).err();
        let says = match &request.rejection {
            Some(reason) => Says::error(400, reason),
            None => (books.respond)(&request),
        };
        let request = Arc::new(request);
        books.requests.push(request.clone());
        (request, says, books.requests.len())
    };
    let is_streamed = says.delivery.streamed.unwrap_or(request.body["stream"] == true);
    let (status, is_streamed, chunks) = match &says.outcome {
        Outcome::Error(status, message) => {
            (*status, false, vec![render::error(api, *status, message).to_string()])
        }
        Outcome::Raw(status, body) => (*status, false, vec![body.clone()]),
        Outcome::Reply(said) if is_streamed => {
            (200, true, render::Reply::new(&request, said, number).frames())
        }
        Outcome::Reply(said) => {
            (200, false, vec![render::Reply::new(&request, said, number).body().to_string()])
        }
    };
    let content_type = if is_streamed { "text/event-stream" } else { "application/json" };
    let response = Response::builder().status(status).header("content-type", content_type);
    let response =
        says.headers.iter().fold(response, |response, (name, value)| response.header(name, value));
    response.body(deliver(chunks, says.delivery, Unsent(Some(shared)))).unwrap()
}

fn deliver(chunks: Vec<String>, delivery: Delivery, mut unsent: Unsent) -> Body {
    Body::from_stream(async_stream::stream! {
        for (index, chunk) in chunks.into_iter().take(delivery.frames.unwrap_or(usize::MAX)).enumerate() {
            if index > 0 && !delivery.pause.is_zero() {
                tokio::time::sleep(delivery.pause).await;
            }
            yield Ok(chunk);
        }
        unsent.forget();
        if delivery.drops_connection {
            // Lets what was yielded reach the socket first.
            tokio::task::yield_now().await;
            yield Err(io::Error::other("broken on purpose"));
        }
    })
}

/// Counts a hang-up if it is dropped with a reply still to send.
struct Unsent(Option<Shared>);

impl Unsent {
    fn forget(&mut self) {
        self.0 = None;
    }
}

impl Drop for Unsent {
    fn drop(&mut self) {
        if let Some(Ok(mut books)) = self.0.as_ref().map(|shared| shared.lock()) {
            books.hang_ups += 1;
        }
    }
}
