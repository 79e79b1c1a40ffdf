//! Two gateways behind nginx, on one PostgreSQL.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::*;
use crate::support::gateway::Call;
use crate::support::real::{Server, free_port};

const CONVERSATIONS: usize = 50;
const TURNS: usize = 24;
const CLIENTS: usize = 5;

/// The numbers of the conversations whose text is in a request.
fn owners(request: &Received) -> Vec<usize> {
    let text = request.body.to_string();
    let mut owners: Vec<_> =
        text.split("plot-").skip(1).filter_map(|rest| rest.get(..2)?.parse().ok()).collect();
    owners.sort_unstable();
    owners.dedup();
    owners
}

/// Its answers depend only on the request, so two runs can be compared byte for byte.
fn provider() -> Provider {
    Provider::new().window(2048).respond(|request| {
        let about = owners(request).first().map(|owner| format!("plot-{owner:02}"));
        Says::text(format!("Noted {} of {}.", hash(&request.bytes), about.unwrap_or_default()))
    })
}

/// Ten conversations share each key and session, and all open with the same words.
fn converse(url: &str, progress: &AtomicUsize) {
    let hold = |number: usize| {
        let mut body = with(hello(), json!({"user": format!("plot-{number:02}")}));
        for turn in 0..TURNS {
            let call = Call::post(&format!("{url}{COMPLETIONS}"), &body);
            let call = call.header("x-dunnage-session", &format!("group:{}", number % 5 / 2));
            let reply = call.key(["key-a", "key-b"][number % 5 % 2]).send().ok();
            say(&mut body, "assistant", &heard(CHAT, &reply).unwrap().text());
            say(&mut body, "user", &format!("Turn {turn} of plot-{number:02}. {}", prose(150)));
            progress.fetch_add(1, Ordering::Relaxed);
        }
    };
    thread::scope(|scope| {
        for client in 0..CLIENTS {
            let each = CONVERSATIONS / CLIENTS;
            scope.spawn(move || (client * each..).take(each).for_each(hold));
        }
    });
}

/// The requests of each conversation, without the repeat that a kill causes.
fn by_conversation(provider: &Provider) -> BTreeMap<usize, Vec<Arc<Received>>> {
    assert_eq!(provider.rejections(), [""; 0]);
    let mut all = BTreeMap::<_, Vec<Arc<Received>>>::new();
    for request in provider.requests() {
        let owners = owners(&request);
        assert!(owners.len() <= 1, "conversations were mixed: {}", request.body);
        if !is_summary_request(&request) {
            let earlier = all.entry(owners[0]).or_default();
            if earlier.iter().all(|it| it.bytes != request.bytes) {
                earlier.push(request);
            }
        }
    }
    all
}

fn nginx(home: &Home, replicas: [&Gateway; 2]) -> Server {
    let ([first, second], port) = (replicas.map(Gateway::address), free_port());
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path temp;"))
        .concat();
    home.write(
        "nginx/nginx.conf",
        format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}
             http {{
               access_log off; client_body_buffer_size 1m; {temporary}
               upstream dunnage {{ server {first} max_fails=0; server {second} max_fails=0; }}
               server {{
                 listen 127.0.0.1:{port};
                 location / {{
                   proxy_pass http://dunnage;
                   proxy_http_version 1.1;
                   proxy_next_upstream error non_idempotent;
                 }}
               }}
             }}"
        ),
    );
    let mut command = Command::new("/usr/sbin/nginx");
    command.arg("-p").arg(home.path("nginx")).args(["-c", "nginx.conf", "-e", "stderr"]);
    Server::start(&mut command, port, "/healthz")
}

#[test]
#[ignore = "needs nginx, and a database at DUNNAGE_TEST_POSTGRES_URL"]
fn two_replicas_send_the_bytes_that_one_would_while_one_is_killed_and_restarted() {
    let keyed = |provider: &Provider| {
        let config = config(provider, CHAT, &[("small", "contextWindow: 2048")]);
        Home::new().config(&(config + "gateway: {keys: [key-a, key-b]}\n"))
    };
    let (of_one, of_two) = (provider(), provider());
    let alone = keyed(&of_one);
    converse(&Gateway::start(&alone).url, &AtomicUsize::new(0));

    let homes = [(); 2].map(|()| with_store(keyed(&of_two), &postgres_url()));
    let [steady, doomed] = homes.each_ref().map(Gateway::start);
    let (proxy, progress) = (nginx(&homes[0], [&steady, &doomed]), AtomicUsize::new(0));
    let restarted = thread::scope(|scope| {
        let clients = scope.spawn(|| converse(&proxy.url, &progress));
        let wait_for_thirds = |thirds: usize| {
            while progress.load(Ordering::Relaxed) < CONVERSATIONS * TURNS * thirds / 3 {
                assert!(!clients.is_finished());
                thread::sleep(Duration::from_millis(10));
            }
        };
        wait_for_thirds(1);
        let address = doomed.address().to_owned();
        assert!(doomed.log().contains("status=200"));
        drop(doomed);
        wait_for_thirds(2);
        Gateway::start_at(&homes[1], &address, &[])
    });
    assert!(restarted.log().contains("status=200"));

    let (of_one, of_two) = (by_conversation(&of_one), by_conversation(&of_two));
    assert_eq!((of_one.len(), of_two.len()), (CONVERSATIONS, CONVERSATIONS));
    for (one, two) in of_one.values().zip(of_two.values()) {
        assert_eq!((one.len(), two.len()), (TURNS, TURNS));
        one.iter().zip(two).for_each(|(one, two)| assert_eq!(one.bytes, two.bytes));
        let messages = |request: &Received| request.body["messages"].as_array().unwrap().clone();
        let breaks = two.windows(2).filter(|it| !messages(&it[1]).starts_with(&messages(&it[0])));
        assert!((2..TURNS / 4).contains(&breaks.count()));
    }
}
