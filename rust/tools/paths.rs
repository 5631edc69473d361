//! What a file's name says of its contents.

use memchr::memchr_iter;

use super::bytes::{is_among, leading};

const SOURCE: &str = "py pyi pyx js mjs cjs jsx ts tsx vue svelte rs go c h cc cpp cxx hpp cs fs \
    java kt kts groovy rb php swift m mm scala dart ex exs erl hs ml clj lua pl pm jl r R zig nim \
    sh bash zsh ps1 sql css scss less tf proto f90 sol cu";
const PROSE: &str = "md mdx mdc markdown rst txt text adoc asciidoc org pdf doc docx odt rtf";

pub fn base_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

pub fn extension(path: &[u8]) -> Option<&str> {
    let length = path.iter().rev().take(9).position(|byte| !byte.is_ascii_alphanumeric())?;
    let (stem, extension) = path.split_at(path.len() - length);
    let is_plausible = stem.len() > 1
        && stem.ends_with(b".")
        && extension.first()?.is_ascii_alphabetic()
        && (length <= 6 || matches!(extension, b"markdown" | b"asciidoc"));
    str::from_utf8(extension).ok().filter(|_| is_plausible)
}

pub fn has_extension(path: &str, list: &str) -> bool {
    extension(path.as_bytes()).is_some_and(|found| is_among(&found.to_ascii_lowercase(), list))
}

pub fn is_source(path: &str) -> bool {
    has_extension(path, SOURCE)
}

/// Whether it is written for people to read.
pub fn is_prose(path: &str) -> bool {
    has_extension(path, PROSE)
}

/// Whatever looks like `name.ext` in a text.
pub fn file_names(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
    let mut end = 0;
    memchr_iter(b'.', text).filter_map(move |dot| {
        if dot < end {
            return None;
        }
        let start = dot - text[..dot].iter().rev().take_while(|byte| in_name(byte)).count();
        end = dot + leading(&text[dot..], in_name);
        let word = text[start..end].strip_suffix(b".").unwrap_or(&text[start..end]);
        extension(word).map(|_| word)
    })
}
