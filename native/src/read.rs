use delta_kernel::Snapshot;
use delta_kernel::actions::deletion_vector::DeletionVectorDescriptor;
use delta_kernel::arrow::array::BooleanArray;
use delta_kernel::arrow::compute::filter_record_batch;
use delta_kernel::arrow::json::ArrayWriter;
use delta_kernel::engine::arrow_data::ArrowEngineData;
use deltalake_core::kernel::DeletionVectorDescriptor as LoggedVector;

use crate::{Outcome, blocking, table_at};

/// The protocol, metadata and active files at a version, or at the newest. Paths stay as the log spells them,
/// because a later remove must repeat them exactly.
pub async fn snapshot(folder: &str, version: Option<i64>) -> Outcome<String> {
    let table = table_at(folder)?;
    let engine = table.log_store().engine(None);
    let mut builder = Snapshot::builder_for(table.table_url());
    if let Some(version) = version {
        builder = builder.at_version(version.try_into()?);
    }
    blocking(move || {
        let snapshot = builder.build(engine.as_ref())?;
        let mut files = ArrayWriter::new(Vec::new());
        for found in snapshot.clone().scan_builder().build()?.scan_metadata(engine.as_ref())? {
            let (data, mut active) = found?.scan_files.into_parts();
            // Rows past the end of a selection vector are selected.
            active.resize(data.len(), true);
            let data = ArrowEngineData::try_from_engine_data(data)?;
            files.write(&filter_record_batch(data.record_batch(), &BooleanArray::from(active))?)?;
        }
        files.finish()?;
        let table = snapshot.table_configuration();
        Ok(format!(
            r#"{{"version":{},"protocol":{},"metadata":{},"files":{}}}"#,
            snapshot.version(),
            serde_json::to_string(table.protocol())?,
            serde_json::to_string(table.metadata())?,
            String::from_utf8(files.into_inner())?,
        ))
    })
    .await
}

/// One commit, an action a line. Nothing if the log does not hold that version.
pub async fn actions(folder: &str, version: i64) -> Outcome<Option<String>> {
    let entry = table_at(folder)?.log_store().read_commit_entry(version.try_into()?).await?;
    Ok(entry.map(|bytes| String::from_utf8(bytes.into())).transpose()?)
}

/// For each deletion vector, the rows that it hides: pairs of the number of a block of 32 rows, and a bit for each.
pub async fn deleted_rows(folder: &str, vectors: Vec<String>) -> Outcome<Vec<Vec<Vec<i64>>>> {
    let table = table_at(folder)?;
    let storage = table.log_store().engine(None).storage_handler();
    let root = table.table_url().clone();
    blocking(move || {
        let read = |json: &String| {
            let logged: LoggedVector = serde_json::from_str(json)?;
            let vector = DeletionVectorDescriptor {
                storage_type: logged.storage_type.as_ref().parse()?,
                path_or_inline_dv: logged.path_or_inline_dv,
                offset: logged.offset,
                size_in_bytes: logged.size_in_bytes,
                cardinality: logged.cardinality,
            };
            let rows = vector.row_indexes(storage.clone(), &root)?;
            let mask = |block: &[u64]| block.iter().map(|row| 1_i64 << (row % 32)).sum();
            let blocks = rows.chunk_by(|row, next| row / 32 == next / 32);
            Ok(blocks.map(|block| vec![(block[0] / 32) as i64, mask(block)]).collect())
        };
        vectors.iter().map(read).collect()
    })
    .await
}
