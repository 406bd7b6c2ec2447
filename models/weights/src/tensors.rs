//! Reads a checkpoint a tensor or a few rows at a time, from whichever shard holds them.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use candle_core::{DType, Device, Tensor};
use half::f16;
use half::slice::HalfFloatSliceExt;
use safetensors::tensor::{Metadata, TensorInfo};

use crate::architecture::BESIDE_VISION;
use crate::files;

pub const SHARD_INDEX: &str = "model.safetensors.index.json";
/// Of a matrix, so that loading needs little more memory than its result.
pub const ROWS_AT_ONCE: usize = 256;
const MAX_HEADER_BYTES: u64 = 100 << 20;

pub fn shard_names(folder: &Path) -> Result<Vec<String>> {
    let index = files::read_optional_json(&folder.join(SHARD_INDEX))?;
    let Some(map) = index["weight_map"].as_object() else { return Ok(vec!["model.safetensors".into()]) };
    let names: BTreeSet<&str> = map.values().filter_map(|name| name.as_str()).collect();
    ensure!(
        names.iter().all(|name| Path::new(name).file_name().is_some_and(|file| file == *name)),
        "{SHARD_INDEX} names a file outside the model's folder"
    );
    Ok(names.into_iter().map(String::from).collect())
}

pub fn shard_paths(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(shard_names(folder)?.iter().map(|name| folder.join(name)).collect())
}

struct Location {
    shard: PathBuf,
    data_start: u64,
    info: TensorInfo,
}

pub struct Checkpoint(HashMap<String, Location>);

impl Checkpoint {
    pub fn open(folder: &Path) -> Result<Self> {
        let mut locations = HashMap::new();
        for shard in shard_paths(folder)? {
            let (data_start, header) = read_header(&shard)
                .with_context(|| format!("{} is missing or damaged; fetch the model again", shard.display()))?;
            for (name, info) in header.tensors() {
                let name = name.replacen(BESIDE_VISION, "model.", 1);
                locations.insert(name, Location { shard: shard.clone(), data_start, info: info.clone() });
            }
        }
        Ok(Self(locations))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The tensor in f32, on the CPU.
    pub fn read(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        self.read_rows(name, shape, 0..shape[0])
    }

    /// Some rows of the tensor, whose whole shape must be `shape`.
    pub fn read_rows(&self, name: &str, shape: &[usize], rows: Range<usize>) -> Result<Tensor> {
        Ok(self.read_stored(name, shape, rows)?.to_dtype(DType::F32)?)
    }

    pub fn vector(&self, name: &str, length: usize) -> Result<Vec<f32>> {
        Ok(self.read(name, &[length])?.to_vec1()?)
    }

    /// The same as `read_rows`, onto the end of `values`.
    pub fn append_rows(&self, name: &str, shape: &[usize], rows: Range<usize>, values: &mut Vec<f32>) -> Result<()> {
        let (dtype, bytes) = self.read_bytes(name, shape, rows)?;
        let halves = bytes.as_chunks().0.iter();
        match dtype {
            DType::BF16 => values.extend(halves.map(|&half| f32::from_bits(u32::from(u16::from_le_bytes(half)) << 16))),
            DType::F16 => values.extend(Vec::from_iter(halves.map(|&half| f16::from_le_bytes(half))).to_f32_vec()),
            _ => values.extend(bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word))),
        }
        Ok(())
    }

    /// The same rows in the type that they are stored in.
    pub fn read_stored(&self, name: &str, shape: &[usize], rows: Range<usize>) -> Result<Tensor> {
        let (dtype, bytes) = self.read_bytes(name, shape, rows.clone())?;
        let shape = [&[rows.len()], &shape[1..]].concat();
        Ok(Tensor::from_raw_buffer(&bytes, dtype, &shape, &Device::Cpu)?)
    }

    fn read_bytes(&self, name: &str, shape: &[usize], rows: Range<usize>) -> Result<(DType, Vec<u8>)> {
        let Location { shard, data_start, info } =
            self.0.get(name).with_context(|| format!("the weights lack `{name}`"))?;
        ensure!(info.shape == shape, "`{name}` has the shape {:?}, but config.json implies {shape:?}", info.shape);
        let dtype = DType::try_from(info.dtype)?;
        ensure!(
            matches!(dtype, DType::F32 | DType::F16 | DType::BF16),
            "`{name}` is already quantized ({dtype:?}); use the model's original weights"
        );
        let row_bytes = (info.data_offsets.1 - info.data_offsets.0) / shape[0];
        let mut bytes = vec![0; rows.len() * row_bytes];
        let mut file = File::open(shard)?;
        file.seek(SeekFrom::Start(data_start + (info.data_offsets.0 + rows.start * row_bytes) as u64))?;
        file.read_exact(&mut bytes)?;
        Ok((dtype, bytes))
    }
}

fn read_header(shard: &Path) -> Result<(u64, Metadata)> {
    let mut file = File::open(shard)?;
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    ensure!(length <= MAX_HEADER_BYTES, "it is not a safetensors file");
    let header: Metadata = serde_json::from_reader(std::io::BufReader::new((&file).take(length)))?;
    ensure!(file.metadata()?.len() >= 8 + length + header.data_len() as u64, "it is cut short");
    Ok((8 + length, header))
}
