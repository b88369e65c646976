use std::fs;

use crate::registration::functions;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn every_function_and_option_is_in_the_reference() {
    let reference = fs::read_to_string(format!("{ROOT}/docs/reference.md")).unwrap();
    for function in functions() {
        let name = function.name;
        assert!(
            reference.contains(&format!("`{name}(")) || reference.contains(&format!("`{name}`")),
            "{name}"
        );
        for option in function.options.concat() {
            assert!(
                reference.contains(&format!("`{}`", option.name)),
                "{} of {name}",
                option.name
            );
        }
    }
}

/// Whether `code` has the whole name with a bracket after it, or as the table of a FROM.
fn calls(code: &str, name: &str) -> bool {
    code.match_indices(name).any(|(start, _)| {
        let before = &code[..start];
        let after = &code[start + name.len()..];
        let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        !before.ends_with(is_in_word)
            && (after.starts_with('(')
                || before.ends_with("FROM ") && !after.starts_with(is_in_word))
    })
}

#[test]
fn every_function_is_called_by_a_test() {
    assert!(calls("f(1)", "f") && calls("FROM f;", "f") && !calls("of(1) fs(1) 'f' FROM fs", "f"));
    let files = fs::read_dir(format!("{ROOT}/tests/sql")).unwrap();
    let tests: String = files
        .map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap())
        .collect();
    let untested: Vec<_> = functions()
        .map(|function| function.name)
        .filter(|name| !calls(&tests, name))
        .collect();
    assert!(untested.is_empty(), "{untested:?}");
}
