//! A whole data folder as one ZIP file. What is derived, and an unfinished run, are left out.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::{DATABASE, Store, UPLOADS};

const OTHERS: [&str; 3] = ["adapters", UPLOADS, "ragwell.toml"];
/// Where the uploads were, which is how the database names them.
const UPLOADS_MEMO: &str = "uploads";
const WITH_SOURCES: [&str; 6] = ["files", "documents", "answer_passages", "feedback", "pins", "adapter_sources"];

impl Store {
    /// Others may go on writing meanwhile.
    pub fn back_up(&self, path: &Path) -> Result<()> {
        let scratch = tempfile::tempdir_in(&self.folder)?;
        self.put_memo(UPLOADS_MEMO, Some(&uploads_of(&self.folder)?))?;
        // First, since an adapter's file is written before the database names it.
        self.connection.execute("VACUUM INTO ?", [scratch.path().join(DATABASE).to_string_lossy()])?;
        let absolute = std::path::absolute(path)?;
        let mut zip = ZipWriter::new(tempfile::NamedTempFile::new_in(absolute.parent().context("it is no file")?)?);
        let options = SimpleFileOptions::default().large_file(true).compression_level(Some(1)).unix_permissions(0o600);
        let others = OTHERS.map(|name| (self.folder.as_path(), name));
        for (folder, name) in [(scratch.path(), DATABASE)].into_iter().chain(others) {
            for entry in WalkDir::new(folder.join(name)).into_iter().filter(|_| folder.join(name).exists()) {
                let path = entry?.into_path();
                let is_unfinished = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
                if path.is_file() && !is_unfinished {
                    zip.start_file_from_path(path.strip_prefix(folder)?, options)?;
                    std::io::copy(&mut File::open(&path)?, &mut zip)?;
                }
            }
        }
        let file = zip.finish()?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    }

    /// Into a data folder that holds nothing yet.
    pub fn restore(backup: &Path, folder: &Path) -> Result<Self> {
        let mut archive = ZipArchive::new(File::open(backup)?).context("it is damaged, or is not a backup")?;
        ensure!(
            archive.index_for_name(DATABASE).is_some(),
            "it holds no {DATABASE}; name a file from `ragwell backup`"
        );
        let sql = "SELECT true FROM files UNION ALL SELECT true FROM adapters UNION ALL SELECT true FROM keys
                   UNION ALL SELECT true FROM answers UNION ALL SELECT true FROM feedback UNION ALL SELECT true FROM pins";
        ensure!(
            Self::open(folder)?.value::<bool>(&format!("{sql} LIMIT 1"), [])?.is_none(),
            "{} holds a library already; move that folder aside, or name another with --data-dir",
            folder.display()
        );
        let staging = tempfile::tempdir_in(folder)?;
        archive.extract(staging.path()).context("it is damaged, or the disk is full")?;
        Self::open(staging.path())?.settle_in(folder)?;
        for entry in WalkDir::new(staging.path()) {
            File::open(entry?.path())?.sync_all()?;
        }
        // The database comes last, so that a restore that was cut short can be repeated.
        for name in OTHERS.into_iter().chain([DATABASE]).filter(|name| staging.path().join(name).exists()) {
            let (from, to) = (staging.path().join(name), folder.join(name));
            if to.is_dir() {
                std::fs::remove_dir_all(&to)?;
            }
            // Settings that were written for this machine stay.
            if name == DATABASE || !to.exists() {
                std::fs::rename(from, to)?;
            }
        }
        File::open(folder)?.sync_all()?;
        Self::open(folder)
    }

    fn settle_in(self, folder: &Path) -> Result<()> {
        let (old, new) = (self.memo(UPLOADS_MEMO)?, uploads_of(folder)?);
        self.write(|transaction| {
            for table in WITH_SOURCES {
                let sql = format!(
                    "UPDATE {table} SET source = ?2 || substr(source, length(?1) + 1) WHERE instr(source, ?1) = 1"
                );
                transaction.execute(&sql, (&old, &new))?;
            }
            transaction.execute("DELETE FROM memos", [])?;
            self.abandon_run()
        })?;
        self.empty_journal()
    }
}

fn uploads_of(folder: &Path) -> Result<String> {
    Ok(format!("{}/{UPLOADS}/", folder.canonicalize()?.display()))
}
