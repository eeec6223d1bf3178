//! Real chain data, from the folder that `TABFOLD_CORPUS` names.

use std::io::Write;
use std::path::PathBuf;

/// `None` where there is no corpus. The test runner hides what a passing test prints, so this goes past it.
pub fn corpus_path(file: &str) -> Option<PathBuf> {
    let folder = std::env::var_os("TABFOLD_CORPUS");
    if folder.is_none() {
        std::io::stderr().write_all(format!("skipped: {file} needs TABFOLD_CORPUS\n").as_bytes()).unwrap();
    }
    Some(PathBuf::from(folder?).join(file))
}
