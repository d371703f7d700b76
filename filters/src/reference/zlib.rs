//! Packing values.

use crate::FilterError;
use miniz_oxide::deflate::{CompressionLevel, compress_to_vec_zlib};
use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_zlib_with_limit};

pub(super) fn pack(bytes: &[u8]) -> Vec<u8> {
    compress_to_vec_zlib(bytes, CompressionLevel::DefaultLevel as u8)
}

pub(super) fn unpack(bytes: &[u8], limit: usize) -> Result<Vec<u8>, FilterError> {
    decompress_to_vec_zlib_with_limit(bytes, limit).map_err(|error| match error.status {
        TINFLStatus::HasMoreOutput => FilterError::TooLong { limit },
        _ => FilterError::Malformed(format!("a value cannot be unpacked: {error}").into()),
    })
}
