//! The log of a Delta table on a local disk. Rows never pass through here: DuckDB reads and writes the Parquet files.
//! Documents cross as JSON in the shapes of the Delta protocol; `src/backends/delta-files/addon.ts` declares them.

mod read;
mod write;

use std::error::Error;
use std::panic::AssertUnwindSafe;

use deltalake_core::{DeltaTable, DeltaTableBuilder};
use futures::FutureExt;
use napi_derive::napi;
use url::Url;

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// Nothing is read yet.
fn table_at(folder: &str) -> Outcome<DeltaTable> {
    let url = Url::from_directory_path(folder).map_err(|()| format!("{folder} is not an absolute local path"))?;
    Ok(DeltaTableBuilder::from_url(url)?.build()?)
}

/// Turns both errors and panics into a rejected promise.
async fn guarded<T>(work: impl Future<Output = Outcome<T>>) -> napi::Result<T> {
    let outcome = AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let reason = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no reason given");
        Err(format!("delta-rs panicked: {reason}").into())
    });
    outcome.map_err(|error| napi::Error::from_reason(error.to_string()))
}

/// The kernel blocks while the runtime reads for it, so it needs a thread of its own.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Outcome<T> + Send + 'static) -> Outcome<T> {
    napi::bindgen_prelude::spawn_blocking(work).await?
}

/// A panic is reported once, as an error, and not on stderr as well.
#[napi_derive::module_init]
fn silence_panics() {
    std::panic::set_hook(Box::new(|_| ()));
}

#[napi]
pub async fn snapshot(folder: String, version: Option<i64>) -> napi::Result<String> {
    guarded(read::snapshot(&folder, version)).await
}

#[napi]
pub async fn actions(folder: String, version: i64) -> napi::Result<Option<String>> {
    guarded(read::actions(&folder, version)).await
}

#[napi]
pub async fn deleted_rows(folder: String, vectors: Vec<String>) -> napi::Result<Vec<Vec<Vec<i64>>>> {
    guarded(read::deleted_rows(&folder, vectors)).await
}

#[napi]
pub async fn commit(folder: String, version: i64, actions: String) -> napi::Result<bool> {
    guarded(write::commit(&folder, version, actions)).await
}

#[napi]
pub async fn checkpoint(folder: String) -> napi::Result<()> {
    guarded(write::checkpoint(&folder)).await
}

#[napi]
pub async fn expired_files(folder: String, retain_hours: Option<f64>, force: bool) -> napi::Result<Vec<String>> {
    guarded(write::expired_files(&folder, retain_hours, force)).await
}

#[napi]
pub async fn trim_log(folder: String) -> napi::Result<()> {
    guarded(write::trim_log(&folder)).await
}
