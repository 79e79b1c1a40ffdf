//! Every behaviour in `behaviours` is tested on SQLite and, on request, on a real PostgreSQL.

mod behaviours;
mod sqlite_file;

use std::path::PathBuf;

use dunnage_core::request::{Content, Part, Role};
use dunnage_engine::secret::Secret;
use dunnage_engine::session::SessionKey;
use dunnage_engine::store::Store;
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor};
use tempfile::TempDir;

/// An empty place for a store.
struct Site {
    home: TempDir,
    postgres: Option<String>,
}

impl Site {
    fn sqlite() -> Self {
        Self { home: TempDir::new().unwrap(), postgres: None }
    }

    /// A schema of its own, so that tests can share one database.
    async fn postgres() -> Self {
        let url = std::env::var("DUNNAGE_TEST_POSTGRES_URL").expect("DUNNAGE_TEST_POSTGRES_URL");
        let schema = format!("test_{}", uuid::Uuid::new_v4().simple());
        let separator = if url.contains('?') { '&' } else { '?' };
        let url = format!("{url}{separator}options[search_path]={schema}");
        let site = Self { postgres: Some(url), ..Self::sqlite() };
        site.execute(&format!("CREATE SCHEMA {schema}")).await;
        site
    }

    fn data_dir(&self) -> PathBuf {
        self.home.path().join("data #1?")
    }

    /// A handle with connections of its own, as another process would have.
    fn open(&self) -> Store {
        Store::new(&self.data_dir(), self.postgres.clone().map(Secret::new))
    }

    async fn execute(&self, sql: &str) {
        sqlx::any::install_default_drivers();
        let file = format!("sqlite://{}/data%20%231%3F/store.db", self.home.path().display());
        let url = self.postgres.as_ref().unwrap_or(&file);
        let mut connection = AnyConnection::connect(url).await.unwrap();
        connection.execute(AssertSqlSafe(sql)).await.unwrap();
        connection.close().await.unwrap();
    }
}

fn session(key: &str) -> SessionKey {
    SessionKey::parse(Some(key), None).unwrap()
}

fn turn(question: &str, answer: &str) -> [Content; 2] {
    [(Role::User, question), (Role::Assistant, answer)]
        .map(|(role, text)| Content::new(role, vec![Part::Text(text.to_owned())]))
}

macro_rules! on_both_databases {
    ($($behaviour:ident,)*) => {
        mod sqlite {
            $(#[tokio::test]
            async fn $behaviour() {
                super::behaviours::$behaviour(super::Site::sqlite()).await;
            })*
        }

        mod real_postgres {
            $(#[tokio::test]
            #[ignore = "needs a database at DUNNAGE_TEST_POSTGRES_URL"]
            async fn $behaviour() {
                super::behaviours::$behaviour(super::Site::postgres().await).await;
            })*
        }
    };
}

on_both_databases! {
    messages_come_back_as_they_were_from_any_position,
    a_new_conversation_starts_empty_and_the_old_one_stays,
    processes_that_start_together_lose_and_interleave_nothing,
    the_first_epoch_saved_wins,
    the_deepest_latest_epoch_of_the_same_history_is_found,
    an_epoch_is_found_beneath_many_of_other_branches,
    a_store_that_has_been_asked_before_finds_what_a_new_one_does,
    deleting_a_session_removes_what_was_derived_and_nothing_else,
    only_old_rows_of_the_gateway_expire,
    a_store_from_a_newer_version_is_refused,
    an_export_carries_everything_there_and_back,
    a_bad_import_changes_nothing,
}

#[tokio::test]
async fn no_error_shows_the_password() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for (scheme, password) in [
        ("postgres", "hunter2"),
        ("postgres", "1/hunter2"),
        ("postgres", "1?hunter2"),
        ("postgres", "x#hunter2"),
        ("mysql", "hunter2"),
    ] {
        let url = format!("{scheme}://owner:{password}@{closed}/dunnage");
        let store = Site { postgres: Some(url), ..Site::sqlite() }.open();
        let error = store.conversations().await.unwrap_err();
        let shown = format!("{error} {error:?}");
        assert!(shown.contains("store.url") && !shown.contains("hunter2"), "{shown}");
    }
}
