//! `walkvec import`. `tests/python/test_imports.py` has the files that other programs must write.

use std::fs;
use std::io::Write;
use std::process::Command;

use crate::database::Db;

/// The database, and what the command said if it failed.
fn import(name: &str, content: impl AsRef<[u8]>, flags: &str) -> (Db, Option<String>) {
    let db = Db::new("");
    let file = db.store().with_file_name(name);
    fs::write(&file, content).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_walkvec"));
    command
        .args(["import", db.connection.path().unwrap(), "my \"t\""])
        .arg(file)
        .args(flags.split_whitespace());
    let output = command.output().unwrap();
    (
        db,
        (!output.status.success()).then(|| String::from_utf8(output.stderr).unwrap()),
    )
}

/// The columns' names, then the rows.
#[track_caller]
fn imported(name: &str, content: impl AsRef<[u8]>, flags: &str) -> String {
    let (db, error) = import(name, content, flags);
    assert_eq!(error, None);
    db.text("SELECT group_concat(name) FROM pragma_table_info('my \"t\"')")
        + " "
        + &db.text("SELECT * FROM [my \"t\"]")
}

#[test]
fn delimited_text_keeps_its_ids() {
    let clean = "'src,dst' 1|2 2|3";
    assert_eq!(
        imported("e.csv", "\u{feff}src, dst\r\n1,2\r\n\r\n,\r\n2, 3", ""),
        clean
    );
    assert_eq!(
        imported(
            "e.TSV",
            "# a \"graph\n%of two edges\nsrc\tdst\n1\t2\n# part two\n2\t3\n",
            ""
        ),
        clean
    );
    assert_eq!(
        imported("e.dat", "1;2\n2;3\n", "--separator ; --columns src,dst"),
        clean
    );
    assert_eq!(
        imported("e.txt", "# FromNodeId\tToNodeId\n1\t2\n 2   3\n", ""),
        "'column1,column2' 1|2 2|3"
    );
    assert_eq!(
        imported("e.csv", ",0\n1,2\n", "--header"),
        "'column1,0' 1|2"
    );
    assert_eq!(
        imported(
            "e.csv",
            "a,b,c\n007,#1,1\n7,\"x,\n# \"\"y\"\"\",0.5\n#8,,\n",
            ""
        ),
        "'a,b,c' '007'|'#1'|1.0 '7'|'x,\n# \"y\"'|0.5 '#8'|NULL|NULL"
    );
    let mut gzipped = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzipped.write_all(b"src,dst\n1,2\n2,3\n").unwrap();
    assert_eq!(imported("e.csv.gz", gzipped.finish().unwrap(), ""), clean);
}

#[test]
fn matrices_triples_and_vectors_get_the_usual_columns() {
    let matrix = |kind: &str, body: &str| {
        imported(
            "m.mtx",
            format!("%%MatrixMarket matrix coordinate {kind}\n% note\n{body}"),
            "",
        )
    };
    assert_eq!(
        matrix("pattern symmetric", "3 3 2\n2 1\n3 2\n"),
        "'src,dst' 2|1 3|2"
    );
    assert_eq!(
        matrix("real general", "2 5 1\n2  5  1e-1\n"),
        "'row,col,weight' 2|5|0.1"
    );
    assert_eq!(
        imported(
            "t.nt",
            "# note\n<a:s> <a:p> _:b .\n_:b <a:p> \"caf\\u00e9\"@fr .\n",
            ""
        ),
        "'head,relation,tail,datatype,language' 'a:s'|'a:p'|'_:b'|NULL|NULL \
         '_:b'|'a:p'|'caf\u{e9}'|'http://www.w3.org/1999/02/22-rdf-syntax-ns#langString'|'fr'"
    );
    let vectors = "'key,embedding' '#'|[0, 0, 128, 63] '\"'|[0, 0, 0, 192]";
    assert_eq!(imported("w.vec", "2 1\n# 1\n\" -2.0 \n", ""), vectors);
    assert_eq!(
        imported("glove.txt", "# 1\n\" -2\n", "--format word2vec"),
        vectors
    );
    assert_eq!(
        imported("w.bin", b"2 1\n# \0\0\x80\x3f\n\" \0\0\0\xc0\n", ""),
        vectors
    );
}

#[test]
fn a_bad_line_is_named_and_leaves_no_table() {
    let banner = "%%MatrixMarket matrix coordinate pattern general\n2 2 2\n1 2\n";
    for (name, content, cause) in [
        (
            "e.csv",
            &b"# note\nsrc,dst\n\n1,2\n3\n"[..],
            "line 5: it has 1 cells",
        ),
        (
            "e.csv",
            b"src,dst\n1,\"2\n3,4\n",
            "line 2: a quote is never closed",
        ),
        (
            "e.csv",
            b"src,dst\n1,\xe9\n",
            "line 2: stream did not contain valid UTF-8",
        ),
        ("e.csv", b"src;dst\n1;2\n", "--separator"),
        ("e.csv", b"ann,bob,0.5\n", "--columns"),
        ("e.csv", b"src,dst\n", "no rows"),
        ("e.csv", b"src,dst\r1,2\r", "carriage return"),
        ("e.csv.gz", b"src,dst\n1,2\n", "gzip"),
        ("e.xlsx", b"", "--format"),
        (
            "m.mtx",
            format!("{banner}3 1\n").as_bytes(),
            "line 4: the index 3",
        ),
        ("m.mtx", banner.as_bytes(), "line 2: it promises 2 entries"),
        (
            "m.mtx",
            b"%%MatrixMarket matrix array real general\n",
            "line 1: the banner",
        ),
        (
            "t.nt",
            b"<a:s> <a:p> <a:o> .\n<a:s> <a:p> <a:o>\n<a:s> <a:p> <a:o> .\n",
            "line 2",
        ),
        (
            "w.vec",
            b"2 2\na 1 2\nb 1 x\n",
            "line 3: \"x\" is not a number",
        ),
        ("w.bin", b"2 1\na \0\0\0\0b \0", "word 2 of 2"),
        ("p.parquet", b"PAR1", "Parquet"),
    ] {
        let (db, error) = import(name, content, "");
        assert!(
            error
                .as_ref()
                .is_some_and(|error| error.contains(name) && error.contains(cause)),
            "{error:?} for {cause}"
        );
        assert_eq!(db.text("SELECT count(*) FROM sqlite_master"), "0");
    }
}
