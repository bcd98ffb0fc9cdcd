//! Random Java programs must print the same in every tier.
//!
//! `SEEDS=FIRST..END` runs other programs than the usual few. Their sources stay in the folder that a failure names.

#[path = "../common/mod.rs"]
mod common;
#[path = "../common/eager.rs"]
mod eager;
mod generator;

use std::path::Path;
use std::{env, fs};

use common::{JDK, RJVM, command, run};

/// How many programs one process runs.
const BATCH: usize = 100;

fn compare_tiers(seeds: &[u64]) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("random");
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    let names: Vec<String> = seeds.iter().map(|seed| format!("Program{seed}")).collect();
    let mut javac = command(JDK.join("bin/javac"));
    javac.args(["-nowarn", "-d"]).arg(&folder).arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/random/Subject.java"));
    for (name, &seed) in names.iter().zip(seeds) {
        let source = folder.join(name).with_extension("java");
        fs::write(&source, generator::program(name, seed)).unwrap();
        javac.arg(source);
    }
    run(&mut javac).success();

    let output = |flags: &str| {
        run(command(RJVM).args(flags.split_whitespace()).arg("-cp").arg(&folder).arg("Subject").args(&names)).success()
    };
    let expected = output("-Xint");
    assert_eq!(expected.lines().count(), seeds.len());
    for flags in ["-XX:TieredStopAtLevel=3", eager::OPTIMIZED, &format!("{} {}", eager::OPTIMIZED, eager::DEOPTIMIZING)]
    {
        let actual = output(flags);
        let wrong: Vec<&str> = actual.lines().filter(|line| !expected.contains(line)).collect();
        assert!(actual == expected, "with {flags}, in {}: {wrong:?}", folder.display());
    }
}

#[test]
fn the_tiers_agree() {
    let range = env::var("SEEDS").unwrap_or("0..25".into());
    let (first, end) = range.split_once("..").expect("SEEDS is FIRST..END");
    let seeds: Vec<u64> = (first.parse().unwrap()..end.parse().unwrap()).collect();
    seeds.chunks(BATCH).for_each(compare_tiers);
}
