//! A model's weights as the kernels read them. The file is made once, kept in the cache, and mapped at each start.
//!
//! It holds named sections that begin on cache lines, then their places as JSON, then the length of that.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use ragwell_kernels::{Bits, Packed};

use crate::{files, mapping, tensors};

/// Raise it when the kernels' layout, the rounding or the calibration changes, or what any model keeps in its file.
const VERSION: u32 = 1;
const FOLDER: &str = "packed";
const ALIGNMENT: usize = 64;

pub struct PackedFile {
    bytes: Bytes,
    sections: BTreeMap<String, Range<usize>>,
}

impl PackedFile {
    /// The file of the model in `folder`, in one `variant`. `pack` is called if it is missing or damaged.
    pub fn open(
        folder: &Path,
        variant: &str,
        cache: &Path,
        pack: impl FnOnce(&mut PackedWriter) -> Result<()>,
    ) -> Result<Self> {
        let path = place(folder, variant, cache)?;
        if let Ok(file) = Self::map(&path) {
            return Ok(file);
        }
        let attempt = || -> Result<Self> {
            // Whoever comes second waits, and maps the same file.
            let _turn = take_turn(&path)?;
            if Self::map(&path).is_err() {
                files::sweep(&cache.join(FOLDER));
                write(&path, pack)?;
            }
            Self::map(&path)
        };
        let is_of_the_disk = |error: &anyhow::Error| error.root_cause().is::<std::io::Error>();
        let remedy = "free some disk space, or set RAGWELL_CACHE_DIR to a folder that can be written";
        attempt()
            .map_err(|error| if is_of_the_disk(&error) { anyhow!("{error:#}; {remedy}") } else { error })
            .with_context(|| format!("cannot pack the weights in {}", folder.display()))
    }

    fn map(path: &Path) -> Result<Self> {
        let bytes = mapping::map(path)?;
        let (rest, length) = bytes.split_last_chunk().context("it is cut short")?;
        let start = rest.len().checked_sub(u64::from_le_bytes(*length) as usize).context("it is cut short")?;
        let sections: BTreeMap<String, Range<usize>> = serde_json::from_slice(&rest[start..])?;
        let is_sound =
            |range: &Range<usize>| range.start.is_multiple_of(ALIGNMENT) && rest.get(range.clone()).is_some();
        ensure!(sections.values().all(is_sound), "its index is damaged");
        Ok(Self { bytes, sections })
    }

    fn bytes(&self, name: &str) -> Result<Bytes> {
        Ok(self.bytes.slice(self.sections.get(name).with_context(|| damaged(name))?.clone()))
    }

    pub fn floats(&self, name: &str, length: usize) -> Result<Vec<f32>> {
        let bytes = self.bytes(name)?;
        ensure!(bytes.len() == length * size_of::<f32>(), damaged(name));
        Ok(bytemuck::cast_slice(&bytes).to_vec())
    }

    pub fn words(&self, name: &str, length: usize) -> Result<Words> {
        let bytes = self.bytes(name)?;
        ensure!(bytes.len() == length * size_of::<u32>(), damaged(name));
        Ok(Words(bytes))
    }

    pub fn matrix(&self, name: &str, bits: Bits, [outputs, inputs]: [usize; 2]) -> Result<Packed> {
        let scales = self.floats(&format!("{name}.scales"), outputs)?;
        Packed::new(bits, inputs, self.bytes(name)?, scales).with_context(|| damaged(name))
    }
}

/// A section that is read where it lies.
pub struct Words(Bytes);

impl Deref for Words {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        bytemuck::cast_slice(&self.0)
    }
}

/// The lock lasts as long as the file that is returned.
fn take_turn(path: &Path) -> Result<File> {
    let lock = path.with_extension("lock");
    let attempt = || {
        std::fs::create_dir_all(lock.parent().unwrap_or(path))?;
        let file = File::create(&lock)?;
        file.lock()?;
        std::io::Result::Ok(file)
    };
    attempt().with_context(|| format!("cannot write {}", lock.display()))
}

fn write(path: &Path, pack: impl FnOnce(&mut PackedWriter) -> Result<()>) -> Result<()> {
    files::write_whole(path, |file| {
        let mut writer = PackedWriter { file, length: 0, sections: BTreeMap::new() };
        pack(&mut writer)?;
        let index = serde_json::to_vec(&writer.sections)?;
        file.write_all(&index)?;
        Ok(file.write_all(&(index.len() as u64).to_le_bytes())?)
    })
}

fn damaged(name: &str) -> String {
    format!("its packed weights lack `{name}`; delete the folder `{FOLDER}` in the cache, and they are made again")
}

fn place(folder: &Path, variant: &str, cache: &Path) -> Result<PathBuf> {
    let sources = [tensors::shard_paths(folder)?, vec![folder.join("config.json")]].concat();
    let key = format!("{} {variant} {VERSION}", files::content_hash(&sources, cache)?);
    Ok(cache.join(FOLDER).join(&ragwell_core::digest(key)[..24]))
}

pub struct PackedWriter<'a> {
    file: &'a mut (dyn Write + Send),
    length: usize,
    sections: BTreeMap<String, Range<usize>>,
}

impl PackedWriter<'_> {
    pub fn put<T: bytemuck::NoUninit>(&mut self, name: &str, values: &[T]) -> Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let start = self.length.next_multiple_of(ALIGNMENT);
        self.file.write_all(&[0; ALIGNMENT][..start - self.length])?;
        self.file.write_all(bytes)?;
        self.length = start + bytes.len();
        self.sections.insert(name.into(), start..self.length);
        Ok(())
    }

    pub fn put_matrix(&mut self, name: &str, matrix: &Packed) -> Result<()> {
        self.put(name, matrix.codes())?;
        self.put(&format!("{name}.scales"), matrix.scales())
    }
}
