//! All that differs between SQLite and PostgreSQL.

use std::fmt;
use std::fs::OpenOptions;
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AnyConnection, AnyPool, ConnectOptions, Connection, Executor};
use tokio::time::{Instant, sleep, timeout};

use super::{Fault, migrate};
use crate::owner_only;
use crate::secret::Secret;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const LOCK_RETRY: Duration = Duration::from_millis(10);

#[derive(PartialEq)]
pub(super) enum Backend {
    Sqlite(PathBuf),
    Postgres(Secret),
}

impl Backend {
    pub(super) fn is_absent(&self) -> bool {
        matches!(self, Self::Sqlite(file) if matches!(file.try_exists(), Ok(false)))
    }

    /// Connects, and brings the tables up to date.
    pub(super) async fn open(&self) -> Result<AnyPool, Fault> {
        sqlx::any::install_default_drivers();
        let (options, settings) = match self {
            Self::Sqlite(file) => {
                (sqlite_options(file)?, "PRAGMA busy_timeout = 10000; PRAGMA secure_delete = ON")
            }
            Self::Postgres(url) => (postgres_options(url)?, "SET lock_timeout = '10s'"),
        };
        let options = options.disable_statement_logging();

        // A pool would retry a refused connection until it timed out, and lose the reason.
        let mut first =
            timeout(CONNECT_TIMEOUT, options.connect()).await.or(Err(Fault::Unreachable))??;
        first.execute(settings).await?;
        if !migrate::is_current(&mut first).await? {
            if let Self::Sqlite(_) = self {
                use_write_ahead_log(&mut first).await?;
            }
            migrate::run(&mut first, self.begin_alone()).await?;
        }
        first.close().await?;

        Ok(AnyPoolOptions::new()
            // Each of SQLite's is a thread with a cache, and only one can write.
            .max_connections(if matches!(self, Self::Sqlite(_)) { 3 } else { 10 })
            .acquire_timeout(CONNECT_TIMEOUT)
            .test_before_acquire(matches!(self, Self::Postgres(_)))
            .after_connect(move |connection, _| {
                Box::pin(async move { connection.execute(settings).await.map(drop) })
            })
            .connect_lazy_with(options))
    }

    /// Begins a transaction that waits for any other that was begun this way.
    pub(super) fn begin_alone(&self) -> &'static str {
        match self {
            Self::Sqlite(_) => "BEGIN IMMEDIATE",
            Self::Postgres(_) => "BEGIN; SELECT pg_advisory_xact_lock(hashtext('dunnage'))",
        }
    }

    /// Begins a transaction that sees the store as it was at one moment.
    pub(super) fn begin_snapshot(&self) -> &'static str {
        match self {
            Self::Sqlite(_) => "BEGIN",
            Self::Postgres(_) => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        }
    }

    /// Empties SQLite's log, which holds copies of deleted rows. PostgreSQL vacuums by itself.
    pub(super) async fn erase_deleted(&self, pool: &AnyPool) -> Result<(), Fault> {
        if let Self::Sqlite(_) = self {
            let checkpoint = sqlx::query_scalar("PRAGMA wal_checkpoint(TRUNCATE)");
            let blocked: i64 = checkpoint.fetch_one(pool).await?;
            if blocked != 0 {
                return Err(Fault::NotErased);
            }
        }
        Ok(())
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(file) => write!(f, "the store {}", file.display()),
            Self::Postgres(_) => f.write_str("the store at store.url"),
        }
    }
}

fn sqlite_options(file: &Path) -> Result<AnyConnectOptions, Fault> {
    let file = std::path::absolute(file)?;
    create_for_owner(&file)?;
    Ok(AnyConnectOptions::from_url(&SqliteConnectOptions::new().filename(file).to_url_lossy())?)
}

/// SQLite would let everyone read a file that it made. Its log takes the mode of this one.
fn create_for_owner(file: &Path) -> io::Result<()> {
    // Closing a file drops every lock that the process has on it, so no other thread may connect
    // before this handle is closed, and a file that exists is never opened here.
    static CREATING: Mutex<()> = Mutex::new(());
    let _alone = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(folder) = file.parent() {
        owner_only::create_folder(folder)?;
    }
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(file) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn postgres_options(url: &Secret) -> Result<AnyConnectOptions, Fault> {
    let options: AnyConnectOptions = url.expose().parse().or(Err(Fault::BadUrl))?;
    let url = &options.database_url;
    // An unescaped '/', '?' or '#' spills the password into parts of the URL that errors quote.
    let spilled = [Some(url.path()), url.query(), url.fragment()]
        .into_iter()
        .flatten()
        .any(|part| part.contains('@'));
    if spilled || !matches!(url.scheme(), "postgres" | "postgresql") {
        return Err(Fault::BadUrl);
    }
    Ok(options)
}

/// This one statement ignores the busy timeout when two processes run it at once.
async fn use_write_ahead_log(connection: &mut AnyConnection) -> Result<(), Fault> {
    let deadline = Instant::now() + CONNECT_TIMEOUT;
    loop {
        match connection.execute("PRAGMA journal_mode = WAL").await.map_err(Fault::from) {
            Err(Fault::Locked) if Instant::now() < deadline => sleep(LOCK_RETRY).await,
            outcome => return outcome.map(drop),
        }
    }
}
