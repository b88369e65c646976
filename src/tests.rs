use std::fs;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn every_function_and_option_is_in_the_reference() {
    let reference = fs::read_to_string(format!("{ROOT}/docs/reference.md")).unwrap();
    for function in super::all() {
        assert!(
            reference.contains(&format!("`{}(", function.name)) || reference.contains(&format!("`{}`", function.name)),
            "{}",
            function.name
        );
        for option in function.options.concat() {
            assert!(reference.contains(&format!("`{}`", option.name)), "{} of {}", option.name, function.name);
        }
    }
}

#[test]
fn every_function_has_a_test() {
    let tests: String = fs::read_dir(format!("{ROOT}/tests/sql"))
        .unwrap()
        .map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap())
        .collect();
    let untested: Vec<_> = super::all().map(|function| function.name).filter(|name| !tests.contains(name)).collect();
    assert!(untested.is_empty(), "{untested:?}");
}
