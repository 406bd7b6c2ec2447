//! A whole data folder as one ZIP file. What is derived, and an unfinished run, are left out.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::traces::WITH_SOURCES;
use crate::{AdapterRecord, DATABASE, Store, UPLOADS};

const ADAPTERS: &str = "adapters";
const SETTINGS: &str = "ragwell.toml";
const OTHERS: [&str; 3] = [ADAPTERS, UPLOADS, SETTINGS];
const REPLACED: [&str; 7] = [DATABASE, "ragwell.db-wal", "ragwell.db-shm", ADAPTERS, UPLOADS, "checkpoints", "vectors"];
/// Where the uploads were, which is how the database names them.
const UPLOADS_MEMO: &str = "uploads";

impl Store {
    /// Others may go on writing meanwhile.
    pub fn back_up(&self, path: &Path) -> Result<()> {
        // It would take the place of a good backup.
        ensure!(
            !Self::is_blank(&self.folder)?,
            "{} holds no library; check --data-dir, and the user",
            self.folder.display()
        );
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

    /// Whether a person has put nothing into the folder. It may have starters, which come by themselves.
    fn is_blank(folder: &Path) -> Result<bool> {
        let count = |name: &str| folder.join(name).read_dir().map_or(0, Iterator::count);
        if !folder.join(DATABASE).exists() {
            return Ok(count(ADAPTERS) + count(UPLOADS) == 0);
        }
        let store = Self::open(folder)?;
        let adapters = store.adapters()?;
        let tables = ["files", "keys", "answers", "feedback", "pins"].map(|table| format!("SELECT true FROM {table}"));
        Ok(adapters.iter().all(AdapterRecord::is_starter)
            && count(ADAPTERS) <= adapters.len()
            && count(UPLOADS) == 0
            && store.value::<bool>(&format!("{} LIMIT 1", tables.join(" UNION ALL ")), [])?.is_none())
    }

    /// What the folder holds is never deleted. With `replace` it is moved into a folder inside, which is returned.
    pub fn restore(backup: &Path, folder: &Path, replace: bool) -> Result<(Self, Option<PathBuf>)> {
        let mut archive = ZipArchive::new(File::open(backup)?).context("it is damaged, or is not a backup")?;
        ensure!(
            archive.index_for_name(DATABASE).is_some(),
            "it holds no {DATABASE}; name a file from `ragwell backup`"
        );
        ensure!(
            replace || Self::is_blank(folder)?,
            "{} holds a library already; --replace moves that aside, and --data-dir names another folder",
            folder.display()
        );
        std::fs::create_dir_all(folder)?;
        let staging = tempfile::tempdir_in(folder)?;
        archive.extract(staging.path()).context("it is damaged, or the disk is full")?;
        Self::open(staging.path())?.settle_in(folder)?;
        for entry in WalkDir::new(staging.path()) {
            File::open(entry?.path())?.sync_all()?;
        }
        let aside = replace
            .then(|| tempfile::Builder::new().prefix("replaced-").tempdir_in(folder))
            .transpose()?
            .map(|aside| aside.keep());
        for (name, aside) in REPLACED.iter().filter(|name| folder.join(name).exists()).zip(aside.iter().cycle()) {
            std::fs::rename(folder.join(name), aside.join(name))?;
        }
        if !replace && folder.join(ADAPTERS).exists() {
            // It holds only starters, which the program writes again.
            std::fs::remove_dir_all(folder.join(ADAPTERS))?;
        }
        // Settings that were written for this machine stay.
        let is_wanted =
            |name: &&str| staging.path().join(name).exists() && !(*name == SETTINGS && folder.join(name).exists());
        for name in OTHERS.into_iter().chain([DATABASE]).filter(is_wanted) {
            std::fs::rename(staging.path().join(name), folder.join(name))?;
        }
        File::open(folder)?.sync_all()?;
        Ok((Self::open(folder)?, aside))
    }

    fn settle_in(self, folder: &Path) -> Result<()> {
        let (old, new) = (self.memo(UPLOADS_MEMO)?, uploads_of(folder)?);
        self.write(|transaction| {
            let sources = WITH_SOURCES.into_iter().chain(["folders"]).map(|table| (table, "source"));
            for (table, path) in sources.chain([("answers", "within"), ("feedback", "within")]) {
                let sql = format!(
                    "UPDATE {table} SET {path} = ?2 || substr({path}, length(?1) + 1) WHERE instr({path}, ?1) = 1
                     AND NOT instr({path}, char(10))"
                );
                transaction.execute(&sql, (&old, &new))?;
            }
            if let Some(old) = &old {
                self.move_among_several(old, &new)?;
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
