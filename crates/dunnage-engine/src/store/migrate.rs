//! Numbered migrations. One that has been released is never edited: add the next.

use sqlx::{AnyConnection, Connection, Executor};

use super::Fault;

const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];

/// The format that this build reads and writes.
pub(super) const FORMAT: i64 = MIGRATIONS.len() as i64;

/// Whether there is nothing to migrate. It takes no lock and writes nothing.
pub(super) async fn is_current(connection: &mut AnyConnection) -> Result<bool, Fault> {
    match stored_format(connection).await {
        // A new store has no table to ask. Any other cause will stop the migration too.
        Err(Fault::Database(_)) => Ok(false),
        format => Ok(format? == FORMAT),
    }
}

/// Applies what is missing, all or nothing, in a transaction that `begin_alone` opens.
pub(super) async fn run(
    connection: &mut AnyConnection,
    begin_alone: &'static str,
) -> Result<(), Fault> {
    let mut transaction = connection.begin_with(begin_alone).await?;
    transaction
        .execute("CREATE TABLE IF NOT EXISTS dunnage_migrations (number BIGINT PRIMARY KEY)")
        .await?;
    let applied = stored_format(&mut transaction).await?;
    for (number, &migration) in (1..).zip(MIGRATIONS).filter(|&(number, _)| number > applied) {
        transaction.execute(migration).await?;
        let record = sqlx::query("INSERT INTO dunnage_migrations VALUES ($1)").bind::<i64>(number);
        transaction.execute(record).await?;
    }
    Ok(transaction.commit().await?)
}

async fn stored_format(connection: &mut AnyConnection) -> Result<i64, Fault> {
    let found = sqlx::query_scalar("SELECT COALESCE(MAX(number), 0) FROM dunnage_migrations")
        .fetch_one(connection)
        .await?;
    if found > FORMAT { Err(Fault::Newer { found, known: FORMAT }) } else { Ok(found) }
}
