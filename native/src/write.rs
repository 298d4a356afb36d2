use std::fs::OpenOptions;
use std::path::Path;

use chrono::TimeDelta;
use deltalake_core::DeltaTable;
use deltalake_core::checkpoints::{cleanup_metadata, create_checkpoint};
use deltalake_core::kernel::transaction::TransactionError;
use deltalake_core::kernel::{Action, Add};
use deltalake_core::logstore::{CommitOrBytes, get_actions};
use deltalake_core::operations::vacuum::VacuumMode;
use deltalake_core::table::config::TablePropertiesExt;

use crate::{Outcome, table_at};

async fn loaded(folder: &str) -> Outcome<DeltaTable> {
    let mut table = table_at(folder)?;
    table.load().await?;
    Ok(table)
}

/// delta-rs would log a file that is not there. The file must also outlast a power cut that the commit survives.
fn secure(folder: &str, add: &Add) -> Outcome<()> {
    let path = Path::new(folder).join(&add.path);
    let file = OpenOptions::new().write(true).open(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    if file.metadata()?.len() != u64::try_from(add.size)? {
        return Err(format!("{} does not have the size that the commit states", path.display()).into());
    }
    Ok(file.sync_all()?)
}

/// Writes the actions as exactly this version; false if another writer has it. `CommitBuilder` is of no use here:
/// its retries miss conflicts, and it refuses tables that Spark made. Table features are for the caller to check.
pub async fn commit(folder: &str, version: i64, actions: String) -> Outcome<bool> {
    let version = u64::try_from(version)?;
    let log = table_at(folder)?.log_store();
    if version > 0 && log.read_commit_entry(version - 1).await?.is_none() {
        return Err(format!("version {version} cannot follow a version that is not in the log").into());
    }
    let bytes = actions.into();
    for action in get_actions(version, &bytes)? {
        if let Action::Add(add) = action {
            secure(folder, &add)?;
        }
    }
    match log.write_commit_entry(version, CommitOrBytes::LogBytes(bytes), Default::default()).await {
        Ok(()) => Ok(true),
        Err(TransactionError::VersionAlreadyExists(_)) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

pub async fn checkpoint(folder: &str) -> Outcome<()> {
    Ok(create_checkpoint(&loaded(folder).await?, None).await?)
}

/// The files that no version of the retention period needs, by their names in the folder. It deletes nothing.
pub async fn expired_files(folder: &str, retain_hours: Option<f64>, force: bool) -> Outcome<Vec<String>> {
    let mut vacuum = loaded(folder).await?.vacuum().with_mode(VacuumMode::Full).with_dry_run(true);
    if let Some(hours) = retain_hours {
        vacuum = vacuum.with_retention_period(TimeDelta::milliseconds((hours * 3_600_000.0) as i64));
    }
    let (_, found) = vacuum.with_enforce_retention_duration(!force).await?;
    Ok(found.files_deleted)
}

/// Deletes the log entries that are past the table's log retention and covered by a checkpoint.
pub async fn trim_log(folder: &str) -> Outcome<()> {
    let table = loaded(folder).await?;
    if table.snapshot()?.table_config().enable_expired_log_cleanup() {
        cleanup_metadata(&table, None).await?;
    }
    Ok(())
}
