//! Reads the sources, and fails when a module imports from a layer that it may not.
#![cfg(not(target_arch = "wasm32"))]

use std::fs;
use std::path::{Path, PathBuf};

/// Imports that the order of the layers would allow. A fold and its subscribers know logs only as a timeline, and know
/// nothing of where logs and answers come from.
const BANS: [(&str, &[&str]); 4] = [
    ("fold", &["stream", "rpc", "seed", "fetch"]),
    ("event_query", &["stream", "rpc", "seed", "fetch"]),
    ("hub", &["stream", "rpc", "seed", "fetch", "contract_call"]),
    ("generation", &["rpc", "seed", "fetch"]),
];

#[test]
fn every_module_imports_only_from_the_layers_before_its_own() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let layers = Layers::parse(&fs::read_to_string(src.join("lib.rs")).unwrap());
    let files = rust_files(&src);
    assert!(files.len() > 100, "the sources were not found");
    let mut violations = Vec::new();
    for file in files {
        let path = file.strip_prefix(&src).unwrap();
        let source = fs::read_to_string(&file).unwrap();
        for import in layers.forbidden_imports(path, &source) {
            violations.push(format!("src/{} may not import from `{import}`", path.display()));
        }
    }
    assert!(violations.is_empty(), "{}", violations.join("\n"));
}

#[test]
fn a_forbidden_import_is_found_however_it_is_written() {
    let layers = Layers::parse("pub mod stream;\n\npub mod state;\n\npub mod fold;\npub mod peer;\n\npub mod hub;");
    let forbidden = |source| layers.forbidden_imports(Path::new("fold/step.rs"), source);
    assert_eq!(forbidden("use crate::hub::Hub;"), ["hub"]);
    assert_eq!(forbidden("use crate::peer::Peer;"), ["peer"]);
    assert_eq!(forbidden("let hub = crate::hub::Hub::new();"), ["hub"]);
    assert_eq!(forbidden("use crate::{\n state::{self, hub},\n stream::Stream,\n};"), ["stream"]);
    assert_eq!(forbidden("use super::super::hub::Hub;"), ["hub"]);
    assert!(forbidden("use crate::{fold, state};\nuse super::hub;\n/// See [`crate::hub`].").is_empty());
}

/// The modules of `lib.rs`, grouped as they are there.
struct Layers(Vec<Vec<String>>);

impl Layers {
    fn parse(lib: &str) -> Self {
        let module_of = |line: &str| Some(line.strip_prefix("pub mod ")?.trim_end_matches(';').to_string());
        Self(lib.split("\n\n").map(|group| group.lines().filter_map(module_of).collect()).collect())
    }

    /// `path` is that of `source`, from `src`.
    fn forbidden_imports(&self, path: &Path, source: &str) -> Vec<String> {
        let module_path = path.with_extension("");
        let modules: Vec<_> =
            module_path.iter().filter_map(|name| name.to_str()).filter(|name| *name != "mod").collect();
        let code: String = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        let roots = ["crate::".to_string(), "super::".repeat(modules.len())];
        let paths = roots.iter().flat_map(|root| code.split(root.as_str()).skip(1));
        paths.flat_map(first_names).filter(|import| !self.allows(modules[0], import)).collect()
    }

    fn allows(&self, module: &str, import: &str) -> bool {
        let is_banned = BANS.iter().any(|(importer, banned)| *importer == module && banned.contains(&import));
        module == import || (self.layer_of(import) < self.layer_of(module) && !is_banned)
    }

    fn layer_of(&self, module: &str) -> usize {
        let layer = self.0.iter().position(|layer| layer.iter().any(|name| name == module));
        layer.unwrap_or_else(|| panic!("`{module}` is not a module of lib.rs"))
    }
}

/// The first name of the path that `code` starts with, or of each path if it starts with a group in braces.
fn first_names(code: &str) -> Vec<String> {
    let name = |path: &str| path.trim_start().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
    let mut names: Vec<String> = vec![name(code)];
    let mut depth = 0;
    for (index, character) in code.char_indices() {
        match character {
            '{' => depth += 1,
            '}' => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            break;
        }
        if depth == 1 && matches!(character, '{' | ',') {
            names.push(name(&code[index + 1..]));
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(rust_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files
}
