//! A model's weights as the kernels read them. The file is made once, kept in the cache, and mapped at each start.
//!
//! It holds named sections that begin on cache lines, then their places as JSON, then the length of that.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use ragwell_kernels::{Bits, Packed};

use crate::{files, mapping, tensors};

/// Raise it when the kernels' layout or rounding changes, or what any model keeps in its file.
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
        files::sweep(&cache.join(FOLDER));
        files::write_whole(&path, |file| {
            let mut writer = PackedWriter { file, length: 0, sections: BTreeMap::new() };
            pack(&mut writer)?;
            let index = serde_json::to_vec(&writer.sections)?;
            file.write_all(&index)?;
            Ok(file.write_all(&(index.len() as u64).to_le_bytes())?)
        })?;
        Self::map(&path).with_context(|| format!("cannot read {}", path.display()))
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
